name: port
about: A short tool loop that ends in a checkable edit.
request: {max_tokens: 512}
system: You are a coding agent.
workspace:
  config.ini: "port = 80\n"
turns:
  - user: Change the port to 8081.
    expect:
      files: {config.ini: 'port = 8081'}
    solution:
      - think: One edit will do.
        calls:
          - name: write_file
            arguments: {path: config.ini, content: "port = 8081\n"}
      - say: Done.
