"""`python -m linkqa.cli`, by which one command starts another under the same interpreter."""

from linkqa.cli.main import main

if __name__ == "__main__":
    main()
