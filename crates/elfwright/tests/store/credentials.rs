//! Where S3 credentials come from. The metadata service is always a mock on loopback.

use testkit::Text;

use crate::mock::{Mock, response};
use crate::seaweed::{KEY, SECRET};
use crate::world::World;

fn metadata_service(w: &mut World) -> Mock {
    let keys = serde_json::json!({
        "AccessKeyId": KEY, "SecretAccessKey": SECRET, "Token": "", "Expiration": "2999-01-01T00:00:00Z",
    });
    let mock = Mock::new(move |head| match head.contains("/the-role ") {
        true => response("200 OK", keys.to_string().as_bytes()),
        false => response("200 OK", b"the-role"),
    });
    w.set("AWS_METADATA_ENDPOINT", &mock.url);
    w.set("AWS_ACCESS_KEY_ID", "");
    w.set("AWS_SECRET_ACCESS_KEY", "");
    mock
}

#[test]
fn without_credentials_nothing_is_asked() {
    let mut w = World::folder();
    let (metadata, bucket) = (metadata_service(&mut w), Mock::new(|_| response("404 No", b"")));
    w.set("AWS_ENDPOINT_URL", &bucket.url);
    w.set("STORE", "s3://bucket/prefix");
    // Half of a pair of settings makes the S3 library fall back to the metadata service too.
    for half in ["", "AWS_ROLE_ARN=x", "AWS_CONTAINER_CREDENTIALS_FULL_URI=$AWS_METADATA_ENDPOINT"]
    {
        for verb in ["publish prog", "serve"] {
            w.fails(format!("{half} elfwright {verb} --store $STORE"))
                .has("s3://bucket/prefix: no credentials; set AWS_ACCESS_KEY_ID");
        }
    }
    w.sh("strip prog; elfwright inspect prog --store $STORE").has("no credentials");
    assert!(bucket.requests().is_empty());

    w.fails("AWS_SKIP_SIGNATURE=true elfwright serve --store $STORE");
    bucket.requests()[0].has("GET /bucket/prefix/").lacks("authorization");
    assert!(metadata.requests().is_empty());
}

#[test]
fn conda_the_metadata_service_is_asked_after_opting_in() {
    let mut w = World::s3();
    let metadata = metadata_service(&mut w);
    w.sh("publish prog --instance-credentials").has("published 1 file");
    metadata.requests().concat().has("/latest/meta-data/iam/security-credentials/the-role");
}

#[test]
fn conda_a_wrong_key_or_bucket_is_an_error_and_not_an_empty_store() {
    let w = World::s3();
    w.fails("AWS_SECRET_ACCESS_KEY=wrong-one publish prog").has("403").lacks("wrong-one");
    w.fails("elfwright serve --store s3://no-such-bucket --listen 127.0.0.1:0").has("NoSuchBucket");
}
