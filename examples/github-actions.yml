# Copy this to .github/workflows/ in the repository that holds your config and data, with gate.sh beside them.
name: forecast gate
on: [push, pull_request]

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # Set the repository variable FORECAST_GIT_URL to where you keep forecast.
      - run: pip install "git+${{ vars.FORECAST_GIT_URL }}"
      - run: sh gate.sh sales.yaml >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: run
          path: runs/
