//! Bad downloads and damaged caches, with each real manager.

use npm_tools::{Error, Fault};
use testkit::{Registry, Response, Tool, package};
use walkdir::WalkDir;

use crate::world::{World, for_managers, passed};

fn world(tool: Tool) -> (Registry, World) {
    let registry = Registry::start([package("@s/leaf@1.0.0")]);
    let world = World::locked(tool, &registry, &package("app@1.0.0").dep("@s/leaf@1.0.0"));
    (registry, world)
}

fn serve_tarballs(
    registry: &Registry,
    spoil: impl Fn(Response) -> Response + Send + Sync + 'static,
) {
    registry.intercept(
        move |request, usual| if request.path.contains("/-/") { spoil(usual) } else { usual },
    );
}

fn halved(usual: Response) -> Response {
    usual.map_body(|body| body[..body.len() / 2].to_vec())
}

async fn installs_and_loads(world: &World) {
    let manager = world.manager().await;
    passed(manager.install(&world.copy).await);
    passed(manager.run_command(&world.copy, "node .").await);
}

for_managers!(a_bad_download_is_a_fault_and_is_not_kept);
async fn a_bad_download_is_a_fault_and_is_not_kept(tool: Tool) {
    let (registry, world) = world(tool);
    let download = async || world.manager().await.download(&world.copy).await;
    let cut: fn(Response) -> Response = |usual| halved(usual).header("content-length", "9999");
    let spoilers = [halved, |_| Response::ok("<html>Sign in</html>"), cut];
    for spoil in spoilers {
        serve_tarballs(&registry, spoil);
        let ran = download().await;
        let Err(Error::Environment { fault, .. }) = ran else { panic!("{ran:?}") };
        assert!([Fault::Damaged, Fault::BrokenOff, Fault::Unreachable].contains(&fault));
    }
    for status in [403, 404] {
        serve_tarballs(&registry, move |_| Response::status(status));
        let said = download().await.unwrap_err().to_string();
        assert!(said.starts_with("the registry lacks @s/leaf@1.0.0"), "{said}");
    }
    serve_tarballs(&registry, |usual| usual);
    installs_and_loads(&world).await;
}

for_managers!(a_damaged_cache_is_replaced);
async fn a_damaged_cache_is_replaced(tool: Tool) {
    let (registry, mut world) = world(tool);
    passed(world.manager().await.download(&world.copy).await);
    for file in WalkDir::new(world.host.cache.join("packages-v1")).into_iter().flatten() {
        if file.file_type().is_file() && file.file_name() != "seals" {
            fs_err::remove_file(file.path()).unwrap();
            fs_err::write(file.path(), "{ junk").unwrap();
        }
    }
    passed(world.manager().await.download(&world.copy).await);

    drop(registry);
    world.host.offline = true;
    installs_and_loads(&world).await;
}
