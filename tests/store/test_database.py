import psycopg
import pytest

from hypnic.store.catalog import users
from hypnic.store.database.connections import disconnect_frozen
from tests.servers import wait_for


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_a_client_that_freezes_between_two_messages_loses_its_locks(lab):
    def can_lock():
        with lab.database.write() as session:
            disconnect_frozen(session, 0.5)
            return users.try_lock(session, user) is not None

    user = lab.user("one")
    options = "-c idle_in_transaction_session_timeout=1"
    frozen = psycopg.connect(lab.settings.database_url, application_name="hypnic", options=options).pgconn
    frozen.enter_pipeline_mode()  # as inserting several rows does
    frozen.send_query_params(b"SELECT * FROM users FOR UPDATE", None)
    frozen.send_flush_request()
    frozen.flush()
    frozen.get_result()
    assert not can_lock()
    wait_for(can_lock)
    frozen.finish()
