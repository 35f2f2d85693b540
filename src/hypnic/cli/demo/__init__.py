"""`hypnic demo`: the whole product in about a minute."""
