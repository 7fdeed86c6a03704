# docs/cli.md says how to install what this builds.
version: 2
project_name: replank

builds:
  - main: ./cmd/replank
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/replank/replank/cmd/cli.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]

archives:
  - name_template: "replank_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE, docs/*.md, deploy/crd/*]

checksum:
  name_template: checksums.txt

release:
  github: {owner: replank, name: replank}

# The manifest is written to dist/krew/replank.yaml, to be submitted to an index by hand.
krews:
  - name: replank
    skip_upload: true
    repository: {owner: replank, name: krew-index}
    url_template: "https://github.com/replank/replank/releases/download/{{ .Tag }}/{{ .ArtifactName }}"
    homepage: https://github.com/replank/replank
    short_description: Forecast and explain Karpenter node rollouts
    description: |
      Forecasts how long the next AMI rollout of a Karpenter cluster takes, what
      it costs and what blocks it. Explains why a node goes or stays, and lints
      NodePools, disruption budgets and PDBs. None of that needs anything
      installed in the cluster. Where the Replank controller runs, it also
      follows, steers and audits rollouts.
    caveats: |
      Start with: kubectl replank simulate --drift all
