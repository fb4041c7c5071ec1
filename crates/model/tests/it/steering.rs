//! Steering that comes from several places.

use model::Steering;

fn steering(majors: &[&str], holds: &[&str], to: &[&str]) -> Steering {
    let mut steering = Steering::default();
    steering.majors.extend(majors.iter().flat_map(|it| it.parse()));
    steering.holds.extend(holds.iter().flat_map(|it| it.parse()));
    steering.to.extend(to.iter().flat_map(|it| it.parse()));
    steering
}

#[test]
fn a_later_choice_replaces_only_those_for_its_package_and_a_permission_replaces_none() {
    let mut all = steering(&[], &["a", "b"], &["c@1.0.0", "d@1.0.0"]);
    all.overlay(&steering(&["b", "d"], &["c"], &["a@2.0.0"]));
    assert_eq!(all, steering(&["b", "d"], &["b", "c"], &["a@2.0.0", "d@1.0.0"]));
    assert_eq!(all.names().count(), 6);
}
