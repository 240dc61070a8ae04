"""The page that asks for the admin token."""

from rotgauge.web.pages.environment import render
from rotgauge.web.pages.links import Links


def login_page(links: Links, destination: str, *, wrong: bool = False, logged_in: bool = False) -> str:
    return render("login.html", links, destination=destination, wrong=wrong, logged_in=logged_in)
