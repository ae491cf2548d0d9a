//! AWS's profiles.

use super::minio::Minio;
use super::setup::{mock, without_keys};
use super::{Cloud, ID, Proxy, SECRET};
use crate::{Runs, Scene};

#[test]
#[ignore = "needs MinIO and rclone"]
fn one_run_copies_between_two_providers() {
    let (cloud, other) = (Cloud::new(), Minio::start(None));
    cloud.publish("");
    let json = format!(r#"{{"Version": 1, "AccessKeyId": "{ID}", "SecretAccessKey": "{SECRET}"}}"#);
    cloud.write("my keys", json);
    let config = format!(
        "[profile far]\nendpoint_url = {}\ncredential_process = echo >> runs; cat \"my keys\"\n",
        other.endpoint()
    );
    cloud.write(".aws/config", config);
    cloud.command("copy @/tree").arg("s3://far@ready/tree").run().is(0);
    assert_eq!(cloud.read("runs"), "\n");
    cloud.run("verify s3://ready/tree").is(2).says("no manifest");
    let mut by_name = without_keys(&cloud, &other.endpoint(), "verify s3://ready/tree");
    by_name.env("AWS_PROFILE", "far").env_remove("AWS_ENDPOINT_URL").run().is(0);
}

#[test]
fn a_profile_without_credentials_asks_nobody() {
    let scene = Scene::new();
    scene.write(
        ".aws/config",
        "[default]\nregion = r\n[profile fails]\ncredential_process = echo hush; exit 3\n\
         [profile role]\nrole_arn = a\ncredential_source = Ec2InstanceMetadata\n",
    );
    let ((), requests) = Proxy::with(mock, |endpoint| {
        for (url, why) in [
            ("s3://b", "no credentials: give profile default"),
            ("s3://fails@b", "credential_process failed with exit status: 3"),
            ("s3://role@b", "aws configure export-credentials --profile role"),
            ("s3://typo@b", "no profile typo"),
        ] {
            let run = without_keys(&scene, endpoint, "verify").arg(url).run();
            run.is(2).says(why).never_says("hush");
        }
    });
    assert!(requests.is_empty(), "{requests:?}");
}
