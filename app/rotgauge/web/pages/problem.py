"""The page for a request that cannot be served."""

from rotgauge.web.pages.environment import render
from rotgauge.web.pages.links import Links

_TITLES = {
    400: "This address has a mistake",
    401: "This page needs the admin token",
    403: "This page is private",
    404: "Nothing is here",
    405: "Pages can only be read",
    429: "Too many wrong tokens",
    503: "The store cannot be read",
}


def problem_page(status: int, message: str, links: Links) -> str:
    title = _TITLES.get(status, "This page cannot be shown")
    return render("problem.html", links, status=status, title=title, message=message)
