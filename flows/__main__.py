"""`python -m flows`."""

from flows.main import main

if __name__ == "__main__":
    main()
