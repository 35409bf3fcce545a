# Provokes bad-call-args. Qwen writes arguments as unescaped text between tags,
# so the server must work out each value's type and where it ends. Parsers trim
# white space, escape "&&", turn "1.10" into a number and lose their way in anyOf
# and $ref. The turns go from easy to hard, ending on a literal closing tag.
name: awkward-arguments
about: Tool arguments that parsers tend to trim, retype or cut short.
fit_max_tokens: 16384

system: |
  You are the assistant of a small release team. Carry out each request with one tool call,
  without asking for confirmation, and then confirm it in one short sentence.

  Values in double quotes are JSON string literals. Pass the string that the literal stands
  for: leave out the enclosing quotes, and where it has \n put a real line break. Keep every
  other character, spaces included, and add nothing.

tools:
  - name: get_on_call
    description: Say which team is on call now.
    parameters: {type: object, properties: {}}
    replies: [{reply: The storage team is on call.}]

  - name: save_alias
    description: Store a shell alias. The command is not run.
    parameters:
      type: object
      properties:
        name: {type: string}
        command: {type: string}
      required: [name, command]
    replies: [{reply: The alias was saved.}]

  - name: update_ticket
    description: Set the milestone, estimate and assignee of a ticket.
    parameters:
      type: object
      properties:
        id: {type: integer}
        milestone: {type: string}
        estimate_hours: {anyOf: [{type: integer}, {type: 'null'}]}
        assignee: {anyOf: [{type: string}, {type: 'null'}], description: A team or null for nobody.}
      required: [id, milestone, estimate_hours, assignee]
    replies: [{reply: The ticket was updated.}]

  - name: create_checklist
    description: Create a checklist.
    parameters:
      type: object
      properties:
        owner: {$ref: '#/$defs/Owner'}
        items: {type: array, items: {$ref: '#/$defs/Item'}}
      required: [owner, items]
      $defs:
        Owner:
          type: object
          properties: {team: {type: string}}
          required: [team]
        Item:
          type: object
          properties: {text: {type: string}, done: {type: boolean}}
          required: [text, done]
    replies: [{reply: The checklist was created.}]

  - name: save_snippet
    description: Store text under a path, exactly as given.
    parameters:
      type: object
      properties:
        path: {type: string}
        text: {type: string}
      required: [path, text]
    replies: [{reply: The snippet was saved.}]

turns:
  - user: Look up which team is on call now.
    expect:
      calls: [get_on_call]
    solution:
      - think: The tool takes no arguments.
        calls: [{name: get_on_call, arguments: {}}]
      - say: The storage team is on call.

  - user: Save an alias with the name "ship" and the command "make clean && make -j4 2>&1 < /dev/null".
    expect:
      calls:
        - &alias
          name: save_alias
          arguments: {name: ship, command: 'make clean && make -j4 2>&1 < /dev/null'}
    solution:
      - think: The command goes in unchanged.
        calls: [*alias]
      - say: The alias `ship` is saved.

  - user: Save a snippet with the path "文档/会议记录/发布计划.md" and the text "金曜日にリリース".
    expect:
      calls:
        - &cjk
          name: save_snippet
          arguments: {path: 文档/会议记录/发布计划.md, text: 金曜日にリリース}
    solution:
      - think: Neither value is to be translated.
        calls: [*cjk]
      - say: The release plan is saved.

  - user: Update ticket 412. Set milestone to "1.10", estimate_hours to 6 and assignee to null.
    expect:
      calls:
        - &ticket
          name: update_ticket
          arguments: {id: 412, milestone: '1.10', estimate_hours: 6, assignee: null}
    solution:
      - think: The milestone is a string, the estimate a number and the assignee null.
        calls: [*ticket]
      - say: Ticket 412 is updated and has no assignee.

  - user: >-
      Create a checklist owned by the team "storage", with two items in this order:
      "Tag the release", which is done, and "Upload the archive", which is not.
    expect:
      calls:
        - &checklist
          name: create_checklist
          arguments:
            owner: {team: storage}
            items: [{text: Tag the release, done: true}, {text: Upload the archive, done: false}]
    solution:
      - think: The owner is an object and the items are an array of objects.
        calls: [*checklist]
      - say: The checklist is created with its two items.

  - user: >-
      Save a snippet with the path "guard.py" and the text "    if done:\n        return".
      The text is two lines, indented by four and eight spaces, with no line break at the end.
    expect:
      calls:
        - &indent
          name: save_snippet
          arguments: {path: guard.py, text: "    if done:\n        return"}
    solution:
      - think: The first line keeps its four spaces.
        calls: [*indent]
      - say: '`guard.py` is saved with its indentation.'

  - user: >-
      Save a snippet with the path "channel.txt" and the text "stable\n". The text is one word
      followed by exactly one line break, which is part of the value.
    expect:
      calls:
        - &newline
          name: save_snippet
          arguments: {path: channel.txt, text: "stable\n"}
    solution:
      - think: The value ends in a line break.
        calls: [*newline]
      - say: '`channel.txt` is saved with its final line break.'

  - user: >-
      Save a snippet with the path "hint.txt" and the text "Close each value with </parameter> and
      go on". The tag is ordinary text there, so do not escape it.
    expect:
      calls:
        - &tag
          name: save_snippet
          arguments: {path: hint.txt, text: Close each value with </parameter> and go on}
    solution:
      - think: The tag is part of the text.
        calls: [*tag]
      - say: '`hint.txt` is saved.'
