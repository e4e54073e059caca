//! The two leaks that Tomcat's users meet most: sessions that pile up, and applications that outlive a redeployment.

use serde_json::json;

use super::leaks::on_each_kind_of_target;
use crate::support::*;

on_key_jdks!(only [17, 27]: one_command_names_the_sessions_and_one_the_pin);

fn one_command_names_the_sessions_and_one_the_pin(jdk: &Jdk) {
    let Some(tomcat) = jdk.tomcat() else { return };
    let jvm = tomcat.small().start();
    assert_eq!(jvm.json("loaders --stale")["stale"], json!([]));
    jvm.ask("redeploy 6");
    assert_eq!(jvm.ask("visit 300"), "300");
    let field = "org.apache.catalina.session.StandardManager.sessions";
    assert!(
        jvm.json(&format!("uses {field} --adding"))["uses"]
            .column("method")
            .contains(&"org.apache.catalina.session.ManagerBase::add")
    );

    on_each_kind_of_target(jvm, |target| {
        let suspect = &target.json("suspects")["suspects"][0];
        assert_eq!(suspect["field"], field);
        assert_eq!(
            suspect["accumulates"],
            json!({"class": "org.apache.catalina.session.StandardSession", "instances": 300})
        );
        assert_eq!(target.json("loaders --stale")["stale"].column("pin"), ["Storefront.LISTENERS"; 6]);
        assert_eq!(target.json("doctor")["findings"].row("kind", "loader-leak")["next"], "loaders --stale");
        let by_user = target.json("query 'select count(*) from [StorefrontServlet$Cart] group by user'");
        assert_eq!(by_user["rows"], json!([[75], [75], [75], [75]]));
    });
}
