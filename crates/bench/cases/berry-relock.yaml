# rc's range admits a safe minimist.
format: 1
case:
  case_id: 01JBENCH000000000000000008
  repo_fixture: node_yarn_berry_pnp
  cve: CVE-2021-44906
  cassette_id: none
  execution_mode: apply
expect:
  terminal_state: completed
  max_attempts: 1
