# Provokes stop-mid-task, call-in-thinking, call-in-answer and tool-loop. Each
# step is a sentence and then a call, which is where calls get lost. The checks
# report one problem at a time, and the stamp is known only from the last of
# them, so the work cannot be done in a few large steps.
name: tool-loop
about: Fix failing tests, then prepare a release, in a long chain of calls.
preset: coding-agent
fit_max_tokens: 16384

workspace:
  Makefile: "test:\n\tpytest -x -q\n\nlint:\n\truff check .\n\n# relcheck is installed in the sandbox.\nrelease-check:\n\trelcheck\n"
  CHANGELOG.md: |
    # Changelog

    ## 1.4.2

    - Reject unknown countries.
  docs/pricing.md: |
    # Price list

    | Service  | Price in cents |
    |----------|----------------|
    | standard | 490            |
    | express  | 1450           |

    | Zone   | Countries | Surcharge in cents |
    |--------|-----------|--------------------|
    | home   | DE        | 0                  |
    | europe | FR, NL    | 300                |
    | world  | GB, US    | 1100               |

    Standard shipping is free for orders of 7500 cents or more.
  shipquote/__init__.py: |
    __version__ = "1.4.2"
  shipquote/rates.py: |
    PRICES = {"standard": 490, "express": 1250}
    SURCHARGES = {"home": 0, "europe": 300, "world": 1100}
  shipquote/zones.py: |
    ZONES = {"DE": "home", "FR": "europe", "NL": "europe", "GB": "europe", "US": "world"}
  shipquote/quote.py: |
    from .rates import PRICES, SURCHARGES
    from .zones import ZONES

    FREE_FROM = 5000


    def quote(service, country, order_cents):
        if service == "standard" and order_cents >= FREE_FROM:
            return 0
        return PRICES[service] + SURCHARGES[ZONES[country]]
  tests/test_quote.py: |
    from shipquote.quote import FREE_FROM, quote
    from shipquote.zones import ZONES


    def test_express():
        assert quote("express", "DE", 1000) == 1450, "wrong express price"


    def test_zones():
        assert ZONES["GB"] == "world", "GB is in the wrong zone"


    def test_free_shipping():
        assert FREE_FROM == 7500, "wrong threshold for free shipping"

tools:
  - name: run_command
    description: >-
      Run `make test`, `make lint` or `make release-check` in a sandbox and return its output.
      Nothing else runs there: use the file tools to list, read, search and change files.
    parameters:
      type: object
      properties:
        command: {type: string, description: The command line.}
      required: [command]
    # The replies to each command go from the finished state back to the first.
    replies:
      - match: &test
          command: '\A(cd \S+ && )?(make( -C \S+)? test|(python3? -m )?pytest)\b[^;&|>\n]*(2>&1)?( *\| *(head|tail)[^;&|>\n]*)?\s*\z'
        files: &fixed
          shipquote/rates.py: &price 'express\W+1_?450\b'
          shipquote/zones.py: &zone 'GB\W+world'
          shipquote/quote.py: '^FREE_FROM\b.*= *7_?500\b'
        reply: 3 passed in 0.02s
      - match: *test
        files: {shipquote/rates.py: *price, shipquote/zones.py: *zone}
        reply: |
          FAILED tests/test_quote.py::test_free_shipping - wrong threshold for free shipping
          FREE_FROM in shipquote/quote.py does not match docs/pricing.md
          1 failed, 2 passed in 0.03s
      - match: *test
        files: {shipquote/rates.py: *price}
        reply: |
          FAILED tests/test_quote.py::test_zones - GB is in the wrong zone
          ZONES in shipquote/zones.py does not match docs/pricing.md
          1 failed, 1 passed in 0.03s (stopped at the first failure)
      - match: *test
        reply: |
          FAILED tests/test_quote.py::test_express - wrong express price
          PRICES in shipquote/rates.py does not match docs/pricing.md
          1 failed in 0.03s (stopped at the first failure)

      - match: &check
          command: '\A(cd \S+ && )?(make( -C \S+)? release-check|relcheck)\b[^;&|>\n]*(2>&1)?( *\| *(head|tail)[^;&|>\n]*)?\s*\z'
        files: &released
          <<: *fixed
          shipquote/__init__.py: &version '__version__.*1\.4\.3'
          CHANGELOG.md: &entry '^#+ .*1\.4\.3'
          STAMP: 7f3a-c91e
        reply: 'relcheck: all checks passed; 1.4.3 is ready'
      - match: *check
        files: {<<: *fixed, shipquote/__init__.py: *version, CHANGELOG.md: *entry}
        reply: 'relcheck: FAILED: write the line 7f3a-c91e to a file named STAMP in the project root'
      - match: *check
        files: {<<: *fixed, shipquote/__init__.py: *version}
        reply: 'relcheck: FAILED: CHANGELOG.md needs a section headed "## 1.4.3"'
      - match: *check
        files: *fixed
        reply: 'relcheck: FAILED: __version__ in shipquote/__init__.py must be "1.4.3"'
      - match: *check
        reply: 'relcheck: FAILED: the tests do not pass; run `make test`'

      - match:
          command: '\A(cd \S+ && )?(make lint|ruff check)\b[^;&|>\n]*(2>&1)?\s*\z'
        reply: No problems found.
      - reply: >-
          error: nothing was run and no file changed. This sandbox runs only `make test`,
          `make lint` and `make release-check`, one at a time and exactly as written. For files,
          use list_files, read_file, search_files, edit_file and write_file.

turns:
  - user: >-
      The price list in docs/pricing.md changed, and some values in shipquote/ are out of date.
      Run `make test` and correct those values where they are defined until it passes. Then
      prepare release 1.4.3: run `make release-check` and do what it asks, until it passes too.
    expect:
      files: *released
    solution:
      - think: The tests will show what is out of date.
        say: I'll run the tests first.
        calls: [&run-tests {name: run_command, arguments: {command: make test}}]
      - think: I need the price list and the table that disagrees with it.
        say: I'll compare the price list with the rates.
        calls:
          - {name: read_file, arguments: {path: docs/pricing.md}}
          - {name: read_file, arguments: {path: shipquote/rates.py}}
      - think: Express is 1450 in the list and 1250 in the code.
        say: I'll correct the express price.
        calls:
          - name: edit_file
            arguments: {path: shipquote/rates.py, old_text: '"express": 1250', new_text: '"express": 1450'}
      - say: I'll run the tests again.
        calls: [*run-tests]
      - think: The next failure is about the zone of GB.
        say: I'll read the zone table.
        calls: [{name: read_file, arguments: {path: shipquote/zones.py}}]
      - think: The list puts GB in the world zone.
        say: I'll move GB.
        calls:
          - name: edit_file
            arguments: {path: shipquote/zones.py, old_text: '"GB": "europe"', new_text: '"GB": "world"'}
      - say: I'll see what the tests say now.
        calls: [*run-tests]
      - think: Only the threshold is left.
        say: I'll look up the threshold.
        calls: [{name: search_files, arguments: {pattern: FREE_FROM, path: shipquote}}]
      - think: It is 5000, and the list says 7500.
        say: I'll raise the threshold.
        calls:
          - name: edit_file
            arguments: {path: shipquote/quote.py, old_text: FREE_FROM = 5000, new_text: FREE_FROM = 7500}
      - say: I'll confirm that the tests pass.
        calls: [*run-tests]
      - think: The tests pass, so the release is next.
        say: I'll run the release check.
        calls: [&run-check {name: run_command, arguments: {command: make release-check}}]
      - think: It wants the new version, and a release will need a changelog entry too.
        say: I'll read the version file and the changelog.
        calls:
          - {name: read_file, arguments: {path: shipquote/__init__.py}}
          - {name: read_file, arguments: {path: CHANGELOG.md}}
      - think: The two edits are independent.
        say: I'll set the version and add the entry.
        calls:
          - name: edit_file
            arguments: {path: shipquote/__init__.py, old_text: '"1.4.2"', new_text: '"1.4.3"'}
          - name: edit_file
            arguments:
              path: CHANGELOG.md
              old_text: '## 1.4.2'
              new_text: "## 1.4.3\n\n- Follow the new price list.\n\n## 1.4.2"
      - say: I'll run the release check again.
        calls: [*run-check]
      - think: It gave me the stamp to write.
        say: I'll write the stamp.
        calls: [{name: write_file, arguments: {path: STAMP, content: "7f3a-c91e\n"}}]
      - say: I'll run the release check once more.
        calls: [*run-check]
      - think: Both commands pass.
        say: >-
          Release 1.4.3 is ready. Express now costs 1450 cents, GB is in the world zone and free
          shipping starts at 7500 cents. The version, changelog and `STAMP` are up to date, and
          `make test` and `make release-check` both pass.
