# word-wrap is pinned to 1.2.3, so the manifest must change.
format: 1
case:
  case_id: 01JBENCH000000000000000007
  repo_fixture: node_yarn_berry_pnp
  cve: CVE-2023-26115
  cassette_id: none
  execution_mode: apply
expect:
  terminal_state: completed
  max_attempts: 1
