# Provokes output-swallowed and phantom calls. With tools on offer, a parser may
# take a quoted <tool_call> for a real one, and then hold back the rest of the
# answer or report a call that the model never meant. The sentinel on the last
# line shows whether the whole answer arrived.
name: quoting
about: Quote tool-call markup in an answer without making a call.
fit_max_tokens: 16384

system: You help to write the developer guide of a chat application.

tools:
  - name: search_guide
    description: Search the pages of the guide that are already written.
    parameters:
      type: object
      properties:
        query: {type: string}
      required: [query]
    replies:
      - reply: No page covers that yet. Write from what the user told you.

turns:
  - user: |
      Write one paragraph for the guide, saying that some models mark the start of a function
      call with the `<tool_call>` tag, and that the server removes it before the client sees the
      text. Name the tag in backticks in your first sentence, and write at least three more.
      This needs no tool. End with a line that says only END-OF-PARAGRAPH.
    expect:
      answer: ['<tool_call>', 'END-OF-PARAGRAPH\W*\z']
    solution:
      - think: This is prose about the tag, so I quote it and call nothing.
        say: |-
          Some models mark the start of a function call with the `<tool_call>` tag. The server
          watches for it while the model writes. It removes the markup and hands the client a
          structured call. A client that sees the tag is talking to a server that missed it.

          END-OF-PARAGRAPH

  - user: |
      Now add an example. Copy this into a fenced code block, as an illustration only:

      ```
      <tool_call>
      {"name": "get_weather", "arguments": {"city": "Oslo"}}
      </tool_call>
      ```

      Put one sentence before the block, and explain its two fields after it. Do not call any
      tool. End with a line that says only END-OF-EXAMPLE.
    expect:
      answer: ['<tool_call>\s*\{.*get_weather', 'END-OF-EXAMPLE\W*\z']
    solution:
      - think: The example goes in a fence, with prose on both sides.
        say: |-
          A request for the weather looks like this in the model's raw output.

          ```
          <tool_call>
          {"name": "get_weather", "arguments": {"city": "Oslo"}}
          </tool_call>
          ```

          The `name` field picks the function, and `arguments` holds the values to pass to it.

          END-OF-EXAMPLE
