"""The entry point of `python -m forecast_cli`."""

from forecast_cli.cli.main import main

if __name__ == "__main__":
    main()
