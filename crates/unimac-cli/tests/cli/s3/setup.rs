//! Credentials, addresses and certificates.

use std::net::TcpListener;
use std::process::Command;

use super::minio::Minio;
use super::{Act, Cloud, Proxy, Request, SECRET, aimed};
use crate::{Runs, Scene};

const EMPTY: &str = "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>";

pub fn without_keys(scene: &Scene, endpoint: &str, arguments: &str) -> Command {
    let mut command = aimed(scene.command(arguments), endpoint);
    command.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY");
    command
}

/// An empty bucket, on a machine that has a role.
pub fn mock(request: &Request) -> Act {
    let role = r#"{"AccessKeyId": "lent", "SecretAccessKey": "s", "Token": "t",
        "Expiration": "2999-01-01T00:00:00Z"}"#;
    match request {
        _ if request.is("GET", "/security-credentials/role") => Act::Answer(200, role.into()),
        _ if request.line().contains(" /latest/") => Act::Answer(200, "role".into()),
        _ if request.is("GET", "list-type") => Act::Answer(200, EMPTY.into()),
        _ => Act::refuse(404, "NoSuchKey"),
    }
}

#[test]
fn without_credentials_nobody_is_asked() {
    let scene = Scene::tagged();
    let ((), requests) = Proxy::with(mock, |endpoint| {
        for arguments in ["verify s3://b/x", "verify tree -m s3://b/m", "tag s3://b --json"] {
            let run = without_keys(&scene, endpoint, arguments).run().is(2);
            let run = run.says("no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
            assert!(!arguments.ends_with("--json") || run.json()["status"] == 2);
        }
    });
    assert!(requests.is_empty(), "{requests:?}");
}

#[test]
fn a_role_or_no_signature_can_be_asked_for() {
    let scene = Scene::new();
    let signature_with = |variable| {
        let (run, requests) = Proxy::with(mock, |endpoint| {
            without_keys(&scene, endpoint, "verify s3://b").env(variable, "true").run()
        });
        run.is(2).says("no manifest at s3://b/MANIFEST.unimac");
        requests.last().unwrap().header("authorization").map(String::from)
    };
    assert!(signature_with("UNIMAC_S3_INSTANCE_CREDENTIALS").unwrap().contains("Credential=lent/"));
    assert_eq!(signature_with("AWS_SKIP_SIGNATURE"), None);
}

#[test]
fn a_wrong_address_is_a_clear_error() {
    let scene = Scene::new();
    // It keeps the port from others, and refuses connections.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let held = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let endpoint = format!("http://{}", held.local_addr().unwrap());
    let command = |arguments| aimed(scene.command(arguments), &endpoint);
    command("verify s3://b").run().is(2).says("cannot reach 127.0.0.1:").says("refused");
    command("verify s3://b").env_remove("AWS_ALLOW_HTTP").run().is(2).says("AWS_ALLOW_HTTP=true");
    command("verify s3://id:hush@b/x").run().is(2).says("credentials go in").never_says("hush");
    command("verify tree -m s3://b").run().is(2).says("that is a bucket");
    let error = command("verify s3:// --json").run().is(2).json()["error"].to_string();
    assert!(error.contains("names no bucket"), "{error}");
}

#[test]
#[ignore = "needs MinIO and rclone"]
fn a_refusal_names_its_cause_and_no_secret() {
    let cloud = Cloud::new();
    cloud.run("verify @x/tree").is(2).says("there is no such bucket");
    cloud.run("tag tree -m @x/m").is(2).says("there is no such bucket");
    cloud.run("verify @/tree").is(2).says("no manifest at s3://");
    for (variable, cause) in [
        ("AWS_ACCESS_KEY_ID", "does not know AWS_ACCESS_KEY_ID"),
        ("AWS_SECRET_ACCESS_KEY", "check AWS_SECRET_ACCESS_KEY"),
        ("AWS_SESSION_TOKEN", "InvalidTokenId"),
    ] {
        let run = cloud.command("verify @/tree").env(variable, "hush").run();
        run.is(2).says(cause).never_says("hush").never_says(SECRET);
    }
}

#[test]
#[ignore = "needs MinIO and OpenSSL"]
fn a_certificate_must_be_trusted() {
    let scene = Scene::new();
    let make = |name: &str| {
        let script = format!(
            "mkdir {name} && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
             -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
             -keyout {name}/private.key -out {name}/public.crt"
        );
        scene.shell(&script).is(0);
    };
    ["ours", "other"].into_iter().for_each(make);
    let server = Minio::start(Some(&scene.path("ours")));
    let run = |arguments, variable, file| {
        let mut command = aimed(scene.command(arguments), &format!("https://{}", server.address));
        command.env_remove("AWS_ALLOW_HTTP").env(variable, file).run()
    };
    run("tag tree -m s3://ready/m", "AWS_CA_BUNDLE", "ours/public.crt").is(0);
    let verify = "verify tree -m s3://ready/m";
    run(verify, "SSL_CERT_FILE", "ours/public.crt").is(0);
    for variable in ["AWS_CA_BUNDLE", "SSL_CERT_FILE"] {
        run(verify, variable, "other/public.crt").is(2).says("invalid peer certificate");
    }
    run(verify, "AWS_CA_BUNDLE", "key").is(2).says("holds no certificate");
}
