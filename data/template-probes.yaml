# The conversations with which doctor examines a server's chat template (lib/doctor/probe_template.c).
#
# A conversation is a chat request with places, written $name. A check puts the mark in one place and
# the filler in the others. It then looks for the mark in the rendered prompt, or sees whether the
# prompt has more tokens than with the filler everywhere.
#
#   subject        what is checked, for people
#   conversation, place
#   mark           in place of the usual one; it must be a dozen tokens longer than the filler
#   twin           a conversation that should give the same prompt
#   signs          phrases in a rendered prompt that show a printed object even if the twin has
#                  them too, as it does where a server turns every string into a list
#   refusals       phrases in the template's source, where the server shows that, which tell of a
#                  refusal; asking would only leave an error in the server's log
#   needs          the subject of an earlier check, without which this one would only repeat it
#   not_on         routes that cannot carry the conversation as it is
#   decides_tools  if this is lost, the model has no tools
#   lost           the finding if the mark does not reach the prompt
#   printed        the finding if the prompt is longer than its twin's
#   refused        the finding if the server refuses the conversation
#
# A finding has a rule's name and severity, what was `found`, and its `meaning`. Without a finding
# for what happened, the subject is listed as unchecked.

# No template escapes these characters, and they may name a parameter.
filler: amber
mark: amber_k7_heron_q2_basalt_x9_willow_j4_copper_z6_fjord_v3

conversations:
  plain:
    messages:
      - &task {role: user, content: Look up $text for me.}
  labelled:
    user: $label
    messages: [*task]
  plain_parts:
    messages:
      - {role: user, content: [{type: text, text: Look up $text for me.}]}
  offer:
    tools:
      - type: function
        function:
          name: look_up
          description: Look up a word.
          parameters:
            type: object
            properties: {$schema: {type: string, description: The word.}}
            required: [$schema]
    messages: [*task]
  result:
    tools: &tools
      - type: function
        function:
          name: look_up
          description: Look up a word.
          parameters:
            type: object
            properties: {word: {type: string, description: The word.}}
            required: [word]
    messages:
      - *task
      - &call
        role: assistant
        content: ""
        tool_calls:  # Mistral's template wants an id of nine letters or digits.
          - id: call00001
            type: function
            function: {name: look_up, arguments: '{"word":"$arguments"}'}
      - &result {role: tool, tool_call_id: call00001, content: It means $result.}
  result_parts:
    tools: *tools
    messages:
      - *task
      - *call
      - {role: tool, tool_call_id: call00001, content: [{type: text, text: It means $result.}]}
  interruption:
    tools: *tools
    messages: [*task, *call, *result, {role: user, content: Now look up $next.}]
  late_system:
    messages:
      - {role: system, content: Be brief.}
      - *task
      - {role: assistant, content: It is a resin.}
      - {role: system, content: The project is called $system.}
      - {role: user, content: Go on.}

# Shows that the prompt, or its count, can be trusted.
control: {conversation: plain, place: text}

# No prompt has this. A count that grows with it is a guess from the request's size.
decoy: {conversation: labelled, place: label}

checks:
  - subject: tool schemas
    conversation: offer
    place: schema
    decides_tools: true
    lost:
      name: template-drops-tools
      severity: warning
      found: A tool's schema does not reach the model
      meaning: >-
        It must guess its tools' arguments, if it sees them at all, so no agent can work. Either the
        model was not made for tools, or it needs a chat template that has them.

  - subject: tool results
    conversation: result
    place: result
    needs: tool schemas
    lost:
      name: template-drops-results
      severity: problem
      found: A tool's result does not reach the model
      meaning: It will repeat its calls, or make up what they gave. Use another chat template.
    refused:
      name: template-refuses-results
      severity: problem
      found: The server takes tools, but refuses a conversation with a call and its result
      meaning: An agent will fail after its first call. Use another chat template.

  - subject: replayed arguments
    conversation: result
    place: arguments
    needs: tool schemas
    lost:
      name: template-drops-arguments
      severity: problem
      found: The arguments of an earlier call do not reach the model
      meaning: >-
        It cannot see what it has done, and may repeat calls or learn to leave their arguments out.
        Use another chat template.

  - subject: a user's turn after a result
    conversation: interruption
    place: next
    needs: tool results
    refused:
      name: template-refuses-user-turn
      severity: warning
      found: The server refuses a user's turn that follows a tool's result
      meaning: >-
        Agents send one when they are interrupted or add a reminder, and the session then fails on
        every retry. Use a chat template that does not demand alternating roles.
    lost:
      name: template-drops-user-turn
      severity: problem
      found: A user's turn that follows a tool's result does not reach the model
      meaning: It will not hear an interruption. Use another chat template.

  - subject: a late system message
    conversation: late_system
    place: system
    not_on: [messages]
    refusals: ["raise_exception('System message must be at the beginning"]
    lost:
      name: template-drops-system
      severity: warning
      found: A system message after the first turn does not reach the model, and no error says so
      meaning: >-
        An agent that sends instructions that way loses them. Use a chat template that keeps such
        messages, or have the client merge them into the first.
    refused:
      name: template-refuses-system
      severity: note
      found: The server refuses a system message after the first turn
      meaning: >-
        Qwen's own template does so. It matters only to a client that sends several, as Codex and
        Claude Code may. The server's log may now show that refusal.

  - subject: text in a list of parts
    conversation: plain_parts
    place: text
    twin: plain
    signs: ['text": "Look up', 'text":"Look up', "text': 'Look up"]
    not_on: [ollama]
    printed:
      name: template-prints-parts
      severity: warning
      found: A user's text that is sent as a list of parts reaches the model as a printed object
      meaning: &flatten >-
        Many agents send text that way. Use a chat template that reads such lists, or have the
        server or the client join them into a string.
    lost:
      name: template-drops-parts
      severity: warning
      found: A user's text that is sent as a list of parts does not reach the model
      meaning: *flatten

  - subject: a result in a list of parts
    conversation: result_parts
    place: result
    twin: result
    needs: tool results
    not_on: [ollama]
    printed:
      name: template-prints-parts
      severity: warning
      found: A tool's result that is sent as a list of parts reaches the model as a printed object
      meaning: *flatten
    lost:
      name: template-drops-parts
      severity: warning
      found: A tool's result that is sent as a list of parts does not reach the model
      meaning: *flatten

  - subject: /think in a user's text
    conversation: plain
    place: text
    mark: amber/think/think/think/think/think/think/think/think/think/think/think/think
    lost:
      name: template-cuts-think
      severity: warning
      found: "`/think` is cut from the middle of a user's text"
      meaning: >-
        The template takes it for a switch, so a path such as src/thinking.py reaches the model
        damaged. Use a chat template that leaves the text alone.
