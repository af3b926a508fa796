name: Store contract on a Qdrant server
on: [push, pull_request]
permissions:
  contents: read
jobs:
  contract:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: docker compose up -d
      - run: curl --fail --retry 30 --retry-all-errors --retry-delay 1 http://127.0.0.1:6333/readyz
      - run: ./run pytest tests/stores
        env:
          QDRANT_URL: http://127.0.0.1:6333
