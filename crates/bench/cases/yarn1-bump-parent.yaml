# mkdirp 0.5.1 pins minimist 0.0.8, so mkdirp must move.
format: 1
case:
  case_id: 01JBENCH000000000000000010
  repo_fixture: node_yarn_classic
  cve: CVE-2021-44906
  cassette_id: none
  execution_mode: apply
expect:
  terminal_state: completed
  max_attempts: 1
