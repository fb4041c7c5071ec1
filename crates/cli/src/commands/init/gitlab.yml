# lockmend: fails a merge request that adds a known vulnerability, and proposes fixes on a schedule.
.lockmend:
  image: "node:%NODE%"
  stage: test
  needs: []
  # Where runners download lockmend. They stand here, since a fork's pipeline gets no variables.
  variables:
    LOCKMEND_URL: "%URL%"
    LOCKMEND_SHA256: "%SHA256%"
  before_script:
    - tools="$(mktemp -d)"
    - curl --fail --silent --show-error --location --output "$tools/archive" "${LOCKMEND_URL:?set it in this file}"
    - echo "$LOCKMEND_SHA256  $tools/archive" | sha256sum --check
    - tar -xzf "$tools/archive" --strip-components=1 -C "$tools"
    - export PATH="$tools:$PATH"

lockmend-gate:
  extends: .lockmend
  rules:
    - if: %RULE%
  script:
    # Each kind of pipeline has its own name for what it is to be compared with.
    - lockmend scan%PROJECT% --all --since "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-origin/$CI_DEFAULT_BRANCH}}"

lockmend-report:
  extends: .lockmend
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - lockmend scan%PROJECT% --format gitlab > gl-dependency-scanning-report.json || test $? -eq 1
  artifacts:
    reports:
      dependency_scanning: gl-dependency-scanning-report.json

lockmend-fix:
  extends: .lockmend
  resource_group: lockmend-fix
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE =~ /^(schedule|web)$/
  script:
    # The job's own token can neither push nor open a merge request.
    - git remote set-url origin "$CI_PROJECT_URL.git"
    - git config --replace-all credential.helper ''
    - git config --add "credential.$CI_SERVER_URL.helper" '!f() { echo username=lockmend; echo "password=$GITLAB_TOKEN"; }; f'
    - lockmend fix%PROJECT% --branch lockmend/fixes --pr --base "$CI_DEFAULT_BRANCH" --pass-with-findings
