# Fails a pull request that adds a known vulnerability, and proposes fixes each day.
name: lockmend

on:
  pull_request:
  push:
    branches: ["%BRANCH%"]
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions: {}

# Where runners download lockmend. They stand here, since a fork's pull request gets no variables.
env:
  LOCKMEND_URL: "%URL%"
  LOCKMEND_SHA256: "%SHA256%"

jobs:
  gate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - name: Install lockmend
        working-directory: ${{ runner.temp }}
        run: |
          curl --fail --silent --show-error --location --output lockmend.tar.gz "${LOCKMEND_URL:?set it in this workflow}"
          echo "$LOCKMEND_SHA256  lockmend.tar.gz" | sha256sum --check
          tar -xzf lockmend.tar.gz
          echo "$PWD"/lockmend-* >> "$GITHUB_PATH"
      - name: Fail on new findings
        run: lockmend scan%PROJECT% --all --since "origin/$GITHUB_BASE_REF"

  alerts:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v6
      - name: Install lockmend
        working-directory: ${{ runner.temp }}
        run: |
          curl --fail --silent --show-error --location --output lockmend.tar.gz "${LOCKMEND_URL:?set it in this workflow}"
          echo "$LOCKMEND_SHA256  lockmend.tar.gz" | sha256sum --check
          tar -xzf lockmend.tar.gz
          echo "$PWD"/lockmend-* >> "$GITHUB_PATH"
      - name: Scan
        run: lockmend scan%PROJECT% --format sarif > "$RUNNER_TEMP/lockmend.sarif" || test $? -eq 1
      # A private repository may have no code scanning.
      - uses: github/codeql-action/upload-sarif@v4
        continue-on-error: true
        with:
          sarif_file: ${{ runner.temp }}/lockmend.sarif

  fix:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    concurrency: lockmend-fix
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: "%NODE%"
      - name: Install lockmend
        working-directory: ${{ runner.temp }}
        run: |
          curl --fail --silent --show-error --location --output lockmend.tar.gz "${LOCKMEND_URL:?set it in this workflow}"
          echo "$LOCKMEND_SHA256  lockmend.tar.gz" | sha256sum --check
          tar -xzf lockmend.tar.gz
          echo "$PWD"/lockmend-* >> "$GITHUB_PATH"
      # Without this, Ubuntu gives the sandbox no loopback, and a test that listens on a port fails.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Propose fixes
        run: lockmend fix%PROJECT% --branch lockmend/fixes --pr --pass-with-findings
        env:
          GITHUB_TOKEN: ${{ github.token }}
