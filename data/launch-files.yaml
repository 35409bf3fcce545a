# How the kind of a user's file is told. The first entry that fits decides, and the last fits all.
# tests/unit/test_launch_file.c runs the examples.
#
#   kind     names its reader in lib/config/launch_file.c; a file of no kind is refused
#   title    for people, after "is"
#   instead  what to do, since --server cannot start it or doctor cannot read it
#   example  a text that this entry decides; `name` is the file's name, if that matters
#
# These must all hold. Patterns are PCRE2.
#
#   opens    matches the first line that is neither blank nor a comment, joined to any lines of
#            lone brackets before it. A script may write any other kind of file, so the rest of a
#            text alone proves nothing
#   has      patterns, each of which matches somewhere
#   named    matches the file's name
#   logged   some line is like a known server's, by log.signatures in servers/
#   serves   it names a known server, or options that only one has
#
# "<<: *name" starts an entry as a copy of the one marked "&name".

# A first line that names the interpreter settles it.

- title: a Python program
  instead: give the command that starts the server, or the server's log
  has: ['\A(#!.*python|(\s*#.*\n)*+\s*(import \w|from [\w.]+ import |"""))']
  example: "# A client.\nfrom openai import OpenAI\n"

- kind: sbatch
  title: an sbatch script
  instead: with --slurm FILE, bisect submits it for each start
  has: ['\A(\s*#.*\n)*?#SBATCH\s']
  example: "#!/bin/bash\n#SBATCH --gres=gpu:2\nsrun vllm serve m\n"

- &script
  kind: script
  title: a shell script
  has: ['\A\s*#!(?!.*pwsh)']
  example: "#!/bin/sh\ncat >llm.service <<END\n[Service]\nExecStart=llama-server\nEND\n"

# INI files

- kind: execstart
  title: a unit's ExecStart line
  has: ['\A\s*ExecStart=(.*\\[ \t]*\n)*+.*\s*\z']
  example: "ExecStart=/opt/llama-server \\\n  -m m.gguf\n"

- title: a Podman Quadlet
  instead: give the unit that is made from it, with 'systemctl cat NAME | qwendiag doctor -'
  opens: &section '^\[[^\s\[\]][^\]]*\]\s*([#;].*)?$'
  has: ['^\[Container\]']
  example: "[Unit]\n[Container]\nImage=vllm/vllm-openai\n"

- kind: unit
  title: a systemd unit
  instead: install the unit, and bisect restarts it through --systemd NAME
  opens: '^(\[(Unit|Service|Install)\]|([A-Z][a-z]+)+=)'
  has: ['^\s*(\[Service\]|ExecStart\s*=)']
  example: "# /etc/systemd/system/llm.service\n[Service]\nExecStart=llama-server\n"

- kind: presets
  title: a file of llama.cpp's presets
  instead: &router start the router, and bisect finds it and the model from --model NAME
  opens: '^(\[[^\s\[\]][^\]]*\]\s*([#;].*)?$|version\s*=)'
  has:
    - '^\[.+\]'
    - '^\s*(\[\*\]|(m|model|hf|hf-repo|c|ctx-size|ngl|n-gpu-layers|temp|jinja|flash-attn|load-on-startup|(cache-type|spec)-[\w-]+|LLAMA_ARG_\w+)\s*=)'
  example: "version = 1\n; mine\n[org/Qwen3.6-27B:Q4_K_M]\nc = 65536\n"

# YAML and JSON

- kind: helm
  title: a file of Helm values for vLLM's production stack
  instead: &hooks >-
    put start and stop hooks in qwendiag.yaml, as qwendiag-launch(7) shows, for bisect to restart it
  opens: &data '^(%YAML|["'']?[\w.-]+["'']?\s*:(\s|$)|\[?\s*\{\s*"|- )'
  has: ['(^\s*|")servingEngineSpec"?:']
  example: "servingEngineSpec:\n  modelSpec: []\n"

- title: a Helm template
  instead: render it first, with 'helm template CHART | qwendiag doctor -'
  opens: '^(\{\{|apiVersion:|kind:)'
  has: ['^[^#\n]*\{\{-?\s*(\.Values|\.Release|include )']
  example: "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n"

- kind: kubernetes
  title: a Kubernetes manifest
  instead: *hooks
  opens: *data
  has: ['(^|")apiVersion"?:', '(^|")kind"?:']
  example: "---\nkind: Pod\napiVersion: v1\n"

- kind: compose
  title: a compose file
  opens: *data
  has: ['(^ {0,4}|")(services|include)"?:\s*([#{&\[]|$)']
  example: "x-common: &common {}\nservices:\n  llm: {image: vllm/vllm-openai}\n"

- kind: swap
  title: a llama-swap configuration
  instead: *router
  opens: *data
  has: ['(^|")models"?:', '\bcmd"?:']
  example: "healthCheckTimeout: 60\nmodels:\n  qwen:\n    cmd: llama-server --port ${PORT}\n"

- &request
  title: a saved request or a scenario
  instead: replay it with 'qwendiag run FILE'
  opens: '^(\{|(name|about|model|messages|turns):)'
  has: ['(^|")(messages|turns)"?:']
  example: '{"model": "m", "messages": []}'

# Recipes for images and models

- title: an Ollama Modelfile
  instead: create the model, and check it with 'qwendiag doctor --url URL --model NAME'
  opens: '^(FROM|PARAMETER|TEMPLATE|SYSTEM) '
  has: ['^((PARAMETER|TEMPLATE|SYSTEM|RENDERER|PARSER|ADAPTER) |FROM .*(\.gguf|/blobs/))']
  example: "FROM qwen3.6\nPARAMETER num_ctx 65536\n"

- title: a Dockerfile
  instead: give the compose file or the 'docker run' command that starts the image
  opens: '^(FROM|ARG) '
  example: "FROM vllm/vllm-openai\nRUN pip install x\n"

# Logs. One may start with the command that was typed.

- &log
  kind: log
  title: a log
  instead: check it with 'qwendiag doctor FILE', and give --server the command that starts the server
  logged: true
  example: "$ vllm serve m\nINFO 05-07 02:15:08 [utils.py:233] non-default args: {}\n"

- <<: *log
  logged: false
  opens: '^([\w.-]+ +\| |\W?(time="?)?\d{4}[-/]\d\d[-/]\d\d|\w{3} [ \d]\d \d\d:|(INFO|WARNING|ERROR)[ :]|Traceback )'
  example: "[2026-12-01 10:00:00] The input is too long\n"

# Windows

- &powershell
  kind: powershell
  title: a PowerShell command
  instead: &by-hand >-
    start the server yourself; bisect, on a terminal, then asks you to restart it with each change
  has: ['( `[ \t]*\n\s*-|^\s*\$(env:\w+\s*=|\w+ += ))']
  example: ".\\llama-server.exe `\n  -m m.gguf\n"

- &cmd
  kind: cmd
  title: a Windows command
  instead: *by-hand
  has: ['(?i)(\s\^[ \t]*$|^\s*(@echo |set "?\w+=|"?([a-z]:|\.|%\w+%)\\\w))']
  example: "llama-server ^\n  -m D:\\m.gguf\n"

# What is left is told by its name, or by less.

- {<<: *powershell, has: [], named: '(?i)\.ps1$', name: a.ps1, example: llama-server -m m.gguf}
- {<<: *cmd, has: [], named: '(?i)\.(bat|cmd)$', name: A.BAT, example: llama-server -m m.gguf}
- {<<: *log, logged: false, named: '\.(log|out|err)(\.\d+)?$', name: a.log, example: ready}

- title: YAML or JSON of no kind that starts a server
  instead: if it holds a server's options, give --server 'vllm serve --config FILE' or the like
  opens: *data
  example: "model: Qwen/Qwen3.6-27B\nmax-model-len: 65536\n"

- title: an INI file of no kind that starts a server
  instead: give the command that starts the server
  opens: *section
  example: "[program:llm]\ncommand=vllm serve m\n"

- {<<: *request, opens: '^curl ', example: "curl localhost -d '{\"messages\": []}'"}
- {<<: *script, has: [], serves: true, example: "[ -f m.gguf ] && llama-server -m m.gguf"}
- {<<: *script, has: [], named: '\.(ba|z)?sh$', name: a.sh, example: ./start --fast}

- kind: unknown
  title: neither a launch file nor a log of a known server
  instead: give it as --server @FILE if it is a shell command, or as --log FILE
  example: ./start --fast
