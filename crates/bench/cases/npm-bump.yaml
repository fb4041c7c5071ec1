# dset is pinned to 3.1.3, so the manifest must change.
format: 1
case:
  case_id: 01JBENCH000000000000000001
  repo_fixture: node_typescript_helm
  cve: CVE-2024-21529
  cassette_id: none
  execution_mode: apply
expect:
  terminal_state: completed
  max_attempts: 1
