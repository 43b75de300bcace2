"""Mocks: answers that the author gives to some of the page's requests, in place of a server."""
