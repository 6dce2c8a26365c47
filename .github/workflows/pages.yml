# Publishes the tutorial. In the repository's settings, set Pages to build from GitHub Actions.
name: Pages

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages
  cancel-in-progress: false

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
      - name: Build the environment
        run: PATH="$RUNNER_TEMP/bin:$PATH" make env
      # A fork may hold a lab's data, settings or rendered book. None of them may reach the site.
      - name: Use the shipped screen alone
        id: shipped
        run: |
          rm -rf _book _draft .quarto
          find data ! -type d ! -path data/make_screen.py ! -path data/plates/make_plates.py -delete
          cp .github/tutorial/screen.yml data/screen.yml
          cp .github/tutorial/plates.yml data/plates/screen.yml
          .conda/bin/python data/make_screen.py
          .conda/bin/python data/plates/make_plates.py
          .conda/bin/python - <<'PYTHON'
          import screening as sc
          from screening.report.edition import is_tutorial

          if not is_tutorial(sc.read("data/screen.yml")):
              raise SystemExit("This is not the shipped screen, so nothing is published.")
          PYTHON
      - name: Render the book
        run: PATH="$RUNNER_TEMP/bin:$PATH" make book
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _book

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - uses: actions/deploy-pages@v4
        id: deployment
