# query-string's range admits a safe decode-uri-component.
format: 1
case:
  case_id: 01JBENCH000000000000000006
  repo_fixture: node_pnpm_native
  cve: CVE-2022-38900
  cassette_id: none
  execution_mode: apply
expect:
  terminal_state: completed
  max_attempts: 1
