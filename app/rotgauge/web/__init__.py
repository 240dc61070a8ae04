"""The proxy's own HTTP routes: the pages, the JSON API, the login, trim handles and truncation reports."""
