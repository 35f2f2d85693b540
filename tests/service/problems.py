def refusal(response, status, code):
    """The detail of a response that must be this problem."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    problem = response.json()
    assert (response.status_code, problem["status"], problem["code"]) == (status, status, code), problem
    return problem["detail"]
