# rc's range admits a safe minimist.
format: 1
case:
  case_id: 01JBENCH000000000000000002
  repo_fixture: node_typescript_helm
  cve: CVE-2021-44906
  cassette_id: none
  execution_mode: apply
expect:
  terminal_state: completed
  max_attempts: 1
