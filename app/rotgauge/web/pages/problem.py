"""The pages that are shown in place of the one that was asked for: an error, and the login form."""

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


def login_page(
    links: Links, destination: str, *, wrong: bool = False, logged_in: bool = False, is_open: bool = False
) -> str:
    """`is_open` says that the pages need no login from where the request came."""
    return render("login.html", links, destination=destination, wrong=wrong, logged_in=logged_in, is_open=is_open)
