# Starts a model server and fails unless under 5% of its agent trials fail.
#
# Copy this into .gitlab-ci.yml. Set the CI/CD variables QWENDIAG_REPOSITORY (the URL of a
# repository with qwendiag's source) and MODEL, and HF_TOKEN if the model needs it.
model-server-gate:
  tags: [gpu]
  image:
    name: vllm/vllm-openai:latest # pin the version that you deploy
    entrypoint: [""]
  timeout: 2h
  before_script:
    - apt-get update
    - >-
      apt-get install -y git build-essential pkg-config libcurl4-openssl-dev libcjson-dev
      libpcre2-dev libyaml-dev libevent-dev zlib1g-dev
    - git clone --depth 1 "$QWENDIAG_REPOSITORY" /tmp/qwendiag
    - make -C /tmp/qwendiag
  script:
    # Only a pass exits with 0.
    - >-
      /tmp/qwendiag/build/qwendiag run chess -j 8 --budget 90m
      --server "vllm serve $MODEL --port 8000 --reasoning-parser qwen3
      --enable-auto-tool-choice --tool-call-parser qwen3_coder"
      --max-fail-rate 5% --out results/run
      --junit results/junit.xml --html results/report.html --markdown results/report.md
  artifacts:
    when: always
    paths: [results]
    reports:
      junit: results/junit.xml
