"""`python -m rotgauge`."""

from rotgauge.cli import main

if __name__ == "__main__":
    main()
