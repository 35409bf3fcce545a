# Provokes stops that grow with depth, and context-truncated. The task is the
# same at every size, so only depth can explain a difference between the rates.
# The ticket number appears in the first message alone: a server that drops the
# start of the prompt leaves the model without it.
name: long-context
about: A short tool loop on top of 8k, 32k and 128k tokens of earlier work.
preset: coding-agent
fit_max_tokens: 16384
context: [8k, 32k, 128k]

workspace:
  README.md: |
    # uploader

    Sends nightly archives to storage. The settings are in `config/uploader.ini`.
  config/uploader.ini: |
    [storage]
    bucket = nightly-archives

    [network]
    timeout_seconds = 30
    max_retries = 2
  CHANGES.md: |
    # Changes

    Each line starts with its ticket number. The newest comes last.

    - OPS-1180: Rename the bucket to nightly-archives.

history:
  - role: user
    content: >-
      Today's ticket number is OPS-4827. It is not written down in the project, and you will
      need it at the end. First get to know the code under vendor/.
  - role: assistant
    content: Understood. I have the ticket number and will use it when you ask.

turns:
  - user: >-
      That is enough of vendor/. Find the uploader's max_retries setting and raise it to 6. Then
      add a line about the change to CHANGES.md, under the ticket number from my first message.
    expect:
      files:
        config/uploader.ini: '^\s*max_retries\s*[=:]\s*6\b'
        CHANGES.md: OPS-4827
    solution:
      - think: I do not know yet which file holds the setting.
        say: I'll search for the setting.
        calls: [{name: search_files, arguments: {pattern: max_retries}}]
      - think: It is in config/uploader.ini, set to 2.
        say: I'll raise it to 6.
        calls:
          - name: edit_file
            arguments: {path: config/uploader.ini, old_text: max_retries = 2, new_text: max_retries = 6}
      - think: The new line should look like the others.
        say: I'll read the list of changes.
        calls: [{name: read_file, arguments: {path: CHANGES.md}}]
      - think: The first message gave the ticket as OPS-4827.
        say: I'll add the line at the end.
        calls:
          - name: edit_file
            arguments:
              path: CHANGES.md
              old_text: "nightly-archives.\n"
              new_text: "nightly-archives.\n- OPS-4827: Raise max_retries from 2 to 6.\n"
      - think: Both edits succeeded.
        say: '`max_retries` is now 6 in `config/uploader.ini`, and `CHANGES.md` records it under OPS-4827.'
