# The project's own range admits a safe minimist.
format: 1
case:
  case_id: 01JBENCH000000000000000005
  repo_fixture: node_pnpm_native
  cve: CVE-2021-44906
  cassette_id: none
  execution_mode: apply
expect:
  terminal_state: completed
  max_attempts: 1
