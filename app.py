"""This script starts the page, as `sepcore app` does. It is also the entry point of a hosted Space."""

from sepcore.ui import launch

if __name__ == "__main__":
    launch()
