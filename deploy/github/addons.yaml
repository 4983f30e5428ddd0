# Copy to .github/workflows/ of the repository that holds clusters/, and set its variables:
#   ADDONCTL_REPOSITORY, ADDONCTL_REF   where your copy of addonctl's source is, and which tag to build
#   PLAN_ROLE_ARN, UPDATE_ROLE_ARN      roles that trust GitHub's OIDC provider, with the policies in deploy/iam
#   AWS_REGION
#   SOAK                                optional: how long each wave has to stay healthy, such as 10m
# Give the environment "production" required reviewers: they read the plan in the run's summary, and approve exactly that.
# Let only that environment assume the update role, and let its sessions last three hours.
# A saved plan holds the files' values, and whoever can read this repository can download it for a day.
# If that repository is private, set the secret ADDONCTL_TOKEN. For other accounts, see "Fleets" in docs/gitops.md.
name: add-ons

on:
  pull_request:
    paths: [clusters/**]
  push:
    branches: [main]
    paths: [clusters/**]
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:
    inputs:
      cluster: {type: string, description: "Only these clusters, with commas"}
      wave: {type: string, description: "Only these waves, with commas"}
      soak: {type: string, description: "How long each wave has to stay healthy, such as 10m"}
      allow-downgrade: {type: boolean, description: Permit any downgrade}
      allow-degraded: {type: boolean, description: Accept a DEGRADED add-on}
      force: {type: boolean, description: "Overwrite conflicts, and send the update even if nothing differs"}
      prune: {type: boolean, description: Remove what is no longer listed}
      restart: {type: boolean, description: Restart the workloads that lack their identity}

permissions:
  contents: read

defaults:
  run:
    shell: bash # sets pipefail

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.ADDONCTL_REPOSITORY }}
          ref: ${{ vars.ADDONCTL_REF }}
          token: ${{ secrets.ADDONCTL_TOKEN || github.token }}
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go build ./cmd/addonctl && tar -cf addonctl.tar addonctl
      - uses: actions/upload-artifact@v4
        with:
          name: addonctl
          path: addonctl.tar

  pull-request:
    if: github.event_name == 'pull_request'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: addonctl
      - run: tar -xf addonctl.tar
      - name: Validate
        run: |
          earlier=()
          if [ -d base/clusters ]; then earlier=(--against base/clusters); fi
          ./addonctl validate -f clusters "${earlier[@]}"
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.PLAN_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Plan
        id: plan
        run: ./addonctl plan -f clusters -o markdown | tee plan.md >> "$GITHUB_STEP_SUMMARY"
      - name: Comment
        if: ${{ !cancelled() && steps.plan.outcome != 'skipped' }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
        run: |
          if [ "$(wc -c < plan.md)" -gt 65000 ]; then
            echo "The plan is too long for a comment: see the job's summary." > plan.md
          fi
          gh pr comment "$PULL_REQUEST" --edit-last --create-if-none --body-file plan.md

  plan:
    if: github.event_name == 'push' || github.event_name == 'workflow_dispatch'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
    outputs:
      files: ${{ steps.plan.outputs.files }}
    steps:
      - uses: actions/checkout@v5
        with:
          ref: main
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: addonctl
      - run: tar -xf addonctl.tar
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.PLAN_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Plan
        id: plan
        env: # so that the shell never reads an input as code
          CLUSTER: ${{ inputs.cluster }}
          WAVE: ${{ inputs.wave }}
          ALLOW_DOWNGRADE: ${{ inputs.allow-downgrade || false }}
          FORCE: ${{ inputs.force || false }}
          PRUNE: ${{ inputs.prune || false }}
          RESTART: ${{ inputs.restart || false }}
        run: |
          echo "files=$(git rev-parse HEAD:clusters)" >> "$GITHUB_OUTPUT"
          ./addonctl plan -f clusters --out plan.json -o markdown ${CLUSTER:+"--cluster=$CLUSTER"} ${WAVE:+"--wave=$WAVE"} \
            --allow-downgrade="$ALLOW_DOWNGRADE" --force="$FORCE" --prune="$PRUNE" --restart="$RESTART" >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: plan
          path: plan.json
          retention-days: 1

  update:
    needs: plan
    runs-on: ubuntu-latest
    environment: production
    concurrency: add-ons
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          ref: main
          persist-credentials: false
      - name: Refuse a plan of older files
        env:
          PLANNED: ${{ needs.plan.outputs.files }}
        run: |
          if [ "$PLANNED" != "$(git rev-parse HEAD:clusters)" ]; then
            echo "clusters/ has changed since this plan was made: approve the newer run." >&2
            exit 1
          fi
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: tar -xf addonctl.tar
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.UPDATE_ROLE_ARN }}
          role-duration-seconds: 10800 # they are not renewed, and each wait may take 25 minutes
          aws-region: ${{ vars.AWS_REGION }}
      - name: Update
        env:
          SOAK: ${{ inputs.soak || vars.SOAK }}
          ALLOW_DEGRADED: ${{ inputs.allow-degraded || false }}
        run: exec ./addonctl update --plan plan.json ${SOAK:+"--soak=$SOAK"} --allow-degraded="$ALLOW_DEGRADED" -o markdown >> "$GITHUB_STEP_SUMMARY"

  drift:
    if: github.event_name == 'schedule'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: addonctl
      - run: tar -xf addonctl.tar
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.PLAN_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Drift
        id: drift
        run: ./addonctl plan -f clusters --detailed-exitcode -o markdown >> "$GITHUB_STEP_SUMMARY"
      - name: Audit
        if: ${{ !cancelled() && steps.drift.outcome != 'skipped' }}
        run: ./addonctl audit -f clusters -o markdown >> "$GITHUB_STEP_SUMMARY"
