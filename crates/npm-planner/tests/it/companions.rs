//! Peers and lockstep families move together.

cases! {
    a_plugin_that_accepts_the_new_host_stays:
        ". : host@^1 plugin@^1; *host@1.0.0 !X; host@1.1.0
         *plugin@1.0.0 : peer:host@^1; plugin@1.1.0 : peer:host@^1"
        => "X: host 1.0.0>1.1.0 relock"

    a_plugin_follows_its_host:
        ". : host@^1 plugin@^1; *host@1.0.0 !X; host@1.1.0
         *plugin@1.0.0 : peer:host@~1.0; plugin@1.0.1 : peer:host@~1.0; plugin@1.1.0 : peer:host@~1.1"
        => "X: host 1.0.0>1.1.0 relock, plugin 1.0.0>1.1.0 bump"

    a_host_follows_its_plugin:
        ". : host@^1 plugin@^1; *host@1.0.0; host@1.1.0; host@1.2.0
         *plugin@1.0.0 !X : peer:host@^1; plugin@1.0.1 : peer:host@^1.1"
        => "X: host 1.0.0>1.1.0 bump, plugin 1.0.0>1.0.1 relock"

    a_breaking_bump_takes_its_plugins_along:
        "allow major; . : host@^1.0.0 p@^1.0.0 q@^1.0.0; *host@1.0.0 !X; host@2.0.0
         *p@1.0.0 : peer:host@^1; p@2.0.0 : peer:host@^2
         *q@1.0.0 : peer:host@^1; q@1.1.0 : peer:host@^1||^2"
        => "X: host 1.0.0>2.0.0 major, p 1.0.0>2.0.0 major, q 1.0.0>1.1.0 bump
            range . host@^2.0.0; range . p@^2.0.0"

    a_conflict_that_the_project_had_is_no_bar:
        ". : host@^2 plugin@^1; *host@2.0.0 !X; host@2.0.1; *plugin@1.0.0 : peer:host@^1=>2.0.0"
        => "X: host 2.0.0>2.0.1 relock"

    a_new_peer_is_installed:
        ". : a@^1; *a@1.0.0 !X; a@1.0.1 : peer:b@^1; b@1.0.0"
        => "X: a 1.0.0>1.0.1 relock; adds b@1.0.0"

    a_family_that_pins_its_core_moves_as_one:
        ". : cli@^1 ui@^1; *core@1.0.0; core@1.0.1
         *cli@1.0.0 !X : core@1.0.0; cli@1.0.1 : core@1.0.1
         *ui@1.0.0 : core@1.0.0; ui@1.0.1 : core@1.0.1"
        => "X: cli 1.0.0>1.0.1 relock, ui 1.0.0>1.0.1 bump; adds core@1.0.1"

    a_family_whose_members_are_exact_peers_moves_as_one:
        ". : core@1.0.0 ui@1.0.0; *core@1.0.0 !X; core@1.0.1
         *ui@1.0.0 : peer:core@1.0.0; ui@1.0.1 : peer:core@1.0.1"
        => "X: core 1.0.0>1.0.1 bump, ui 1.0.0>1.0.1 bump; range . core@1.0.1; range . ui@1.0.1"

    packages_that_merely_share_a_dependency_are_no_family:
        ". : a@^1 b@^1; *c@3.0.0; c@3.0.1
         *a@1.0.0 !X : c@3.0.0; a@1.0.1 : c@3.0.1; *b@1.0.0 : c@3.0.0; b@1.0.1 : c@3.0.1"
        => "X: a 1.0.0>1.0.1 relock; adds c@3.0.1"
}
