# Copy to .github/workflows/ of the repository that holds clusters/, and set its variables:
#   ADDONCTL_REPOSITORY, ADDONCTL_REF   where your copy of addonctl's source is, and which tag to build
#   PLAN_ROLE_ARN, UPDATE_ROLE_ARN      roles that trust GitHub's OIDC provider, with the policies in deploy/iam
#   AWS_REGION
# Let only the production environment assume the update role, and let its sessions last three hours.
# If that repository is private, set the secret ADDONCTL_TOKEN. For other accounts, see "Fleets" in docs/gitops.md.
name: add-ons

on:
  pull_request:
    paths: [clusters/**]
  push:
    branches: [main]
    paths: [clusters/**]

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

  plan:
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

  update:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-latest
    environment: production
    concurrency: add-ons
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          ref: main # its tip, so that a job that starts late never applies an older file
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: addonctl
      - run: tar -xf addonctl.tar
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.UPDATE_ROLE_ARN }}
          role-duration-seconds: 10800 # they are not renewed, and each wait may take 25 minutes
          aws-region: ${{ vars.AWS_REGION }}
      - name: Update
        run: exec ./addonctl update -f clusters -o markdown >> "$GITHUB_STEP_SUMMARY"
