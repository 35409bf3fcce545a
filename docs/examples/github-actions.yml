# Starts a model server and fails unless under 5% of its agent trials fail.
#
# Copy this to .github/workflows/. Set the repository variables QWENDIAG_REPOSITORY (the owner/name
# of a repository with qwendiag's source) and MODEL. The runner needs a GPU, vLLM and apt.
name: Model server gate

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  gate:
    runs-on: [self-hosted, linux]
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.QWENDIAG_REPOSITORY }}
          path: qwendiag
          persist-credentials: false

      - name: Build qwendiag
        run: |
          sudo apt-get update
          sudo apt-get install -y build-essential pkg-config libcurl4-openssl-dev libcjson-dev \
            libpcre2-dev libyaml-dev libevent-dev zlib1g-dev
          make -C qwendiag

      # Only a pass exits with 0. The verdict also appears on the job's summary page.
      - name: Gate the server
        env:
          MODEL: ${{ vars.MODEL }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
        run: |
          rm -rf results
          qwendiag/build/qwendiag run chess -j 8 --budget 90m \
            --server "vllm serve $MODEL --port 8000 --reasoning-parser qwen3 \
              --enable-auto-tool-choice --tool-call-parser qwen3_coder" \
            --max-fail-rate 5% --out results/run \
            --junit results/junit.xml --html results/report.html --markdown results/report.md

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: qwendiag
          path: results
