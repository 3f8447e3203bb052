# Measures the matrix every week and publishes the table. docs/guides/publish-a-table.md has the set-up.
# No event that an outsider can cause starts this workflow, so no pull request reaches a GPU runner.
name: matrix

on:
  schedule:
    - cron: "23 3 * * 1" # off the hour, when scheduled runs are dropped least
  workflow_dispatch:
    inputs:
      profile:
        description: A profile of matrix.yaml, in place of the usual one
        type: string

permissions: {}

concurrency:
  group: matrix # one writer of the history at a time

defaults:
  run:
    shell: bash

env:
  PROFILE: ${{ inputs.profile || vars.MATRIX_PROFILE || 'full' }}
  DISK_BUDGET: ${{ vars.DISK_BUDGET || '20G' }}
  HISTORY_BRANCH: results

jobs:
  plan:
    if: github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
    outputs:
      shards: ${{ steps.shards.outputs.shards }}
      modal: ${{ secrets.MODAL_TOKEN_ID != '' && secrets.MODAL_TOKEN_SECRET != '' }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install .
      - name: Split the plan into shards
        id: shards
        env:
          GPU_RUNNERS: ${{ vars.GPU_RUNNERS }}
          SHARDS: ${{ vars.SHARDS || '4' }}
        run: |
          gpumatrix plan --profile "$PROFILE" --json > plan.json
          python .github/scripts/shards.py plan.json >> "$GITHUB_OUTPUT"

  shard:
    name: ${{ matrix.name }}
    needs: plan
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.shards) }}
    runs-on: ${{ matrix.labels }}
    timeout-minutes: 350
    permissions:
      contents: read
    env:
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: bash .github/scripts/install-nox.sh
      # Both routes stop before the job's own limit, so that finished cells are still uploaded.
      # --force measures afresh what a lasting runner has in its cache.
      - name: Run on the GPU
        if: matrix.gpu
        run: >-
          timeout --signal=INT --kill-after=5m 330m
          nox -s matrix -- --engine docker --require-gpu --shard "$SHARD"
          --profile "$PROFILE" --disk-budget "$DISK_BUDGET" --force
      - name: Gather compile evidence
        if: ${{ !matrix.gpu }}
        run: >-
          timeout --signal=INT --kill-after=5m 330m
          nox -s matrix -- --engine docker --shard "$SHARD"
          --profile "$PROFILE" --disk-budget "$DISK_BUDGET"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: ${{ matrix.artifact }}
          path: |
            out
            !out/outputs
          if-no-files-found: error
          overwrite: true
          retention-days: 14

  modal:
    needs: plan
    if: needs.plan.outputs.modal == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install '.[modal]' && python -m pip wheel --no-deps --wheel-dir wheel .
      - name: Measure on Modal
        env:
          MODAL_TOKEN_ID: ${{ secrets.MODAL_TOKEN_ID }}
          MODAL_TOKEN_SECRET: ${{ secrets.MODAL_TOKEN_SECRET }}
          MAX_COST: ${{ vars.MODAL_MAX_COST || '8' }}
        run: python -m tools.on_modal wheel/*.whl --max-cost "$MAX_COST" --out out
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: modal
          path: out
          overwrite: true
          retention-days: 14

  merge:
    needs: [plan, shard, modal]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write # the history branch
    outputs:
      regressed: ${{ steps.report.outputs.regressed }}
      site: ${{ env.SITE_ARTIFACT }}
    env:
      # A rerun keeps the earlier artifacts, and Pages refuses a name that two of them have.
      SITE_ARTIFACT: ${{ format('site-{0}', github.run_attempt) }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install .
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
      - uses: actions/download-artifact@v8
        with:
          pattern: modal
          path: hosted
      - name: Fetch the history
        run: bash .github/scripts/history.sh fetch history
      - name: Merge
        id: report
        env:
          SHARDS: ${{ needs.plan.outputs.shards }}
        run: bash .github/scripts/merge.sh shards history site hosted
      - name: Store the history
        run: bash .github/scripts/history.sh store history site
      - uses: actions/upload-pages-artifact@v4
        with:
          name: ${{ env.SITE_ARTIFACT }}
          path: site

  deploy:
    needs: merge
    if: ${{ !cancelled() && needs.merge.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - uses: actions/deploy-pages@v5
        id: pages
        with:
          artifact_name: ${{ needs.merge.outputs.site }}
      - name: Fail on a regression, now that it is published
        if: needs.merge.outputs.regressed == 'true'
        run: |
          echo "::error::A check that passed before now fails. The summary lists each one."
          exit 1
