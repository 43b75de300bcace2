def test_api(qa_http):
    qa_http.request("GET", "/")
    qa_http.check(200)
