# The tools of a scenario's workspace, as a request declares them. lib/scenario/workspace.c runs them.
# They are part of the scenario format: a change alters what a model sees, and so what baselines mean.

- name: read_file
  description: Read a text file, or some of its lines.
  parameters:
    type: object
    properties:
      path: {type: string, description: "The file, relative to the workspace."}
      offset: {type: integer, description: "The first line to read, counted from 1."}
      limit: {type: integer, description: "How many lines to read."}
    required: [path]

- name: write_file
  description: Create a file, or replace all of its content.
  parameters:
    type: object
    properties:
      path: {type: string, description: "The file, relative to the workspace."}
      content: {type: string, description: "The whole new content."}
    required: [path, content]

- name: edit_file
  description: Replace one piece of text in a file.
  parameters:
    type: object
    properties:
      path: {type: string, description: "The file, relative to the workspace."}
      old_text: {type: string, description: "The exact text to replace. It must occur exactly once."}
      new_text: {type: string, description: "What to put in its place."}
    required: [path, old_text, new_text]

- name: list_files
  description: List the files in the workspace, at every depth.
  parameters:
    type: object
    properties:
      path: {type: string, description: "List only this folder."}
    required: []

- name: search_files
  description: Find the lines that match a regular expression.
  parameters:
    type: object
    properties:
      pattern: {type: string, description: "A Perl-style regular expression."}
      path: {type: string, description: "Search only this file or folder."}
    required: [pattern]
