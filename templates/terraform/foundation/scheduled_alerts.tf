# `absent` also holds for a job that has never succeeded.
resource "google_monitoring_alert_policy" "settling" {
  count                 = local.settles
  display_name          = "${var.name}: settling is behind"
  combiner              = "OR"
  notification_channels = var.notification_channels

  conditions {
    display_name = "No settling has succeeded"
    condition_prometheus_query_language {
      query = join("", [
        "absent(sum(increase(run_googleapis_com:job_completed_execution_count{monitored_resource=\"cloud_run_job\",",
        "job_name=\"${google_cloud_run_v2_job.scheduled["settle"].name}\",result=\"succeeded\"}[${var.max_settle_delay_seconds}s])) > 0)",
      ])
      evaluation_interval = "300s"
    }
  }
}

locals {
  health_checks = join("", [
    "sum(increase(run_googleapis_com:job_completed_execution_count{monitored_resource=\"cloud_run_job\",",
    "job_name=\"${var.name}-health\",result=\"%s\"}[%ds])) > 0",
  ])
}

resource "google_monitoring_alert_policy" "health" {
  count                 = local.settles
  display_name          = "${var.name}: the feed is not healthy"
  combiner              = "OR"
  notification_channels = var.notification_channels

  documentation {
    content = "The log of the Cloud Run job ${google_cloud_run_v2_job.scheduled["health"].name} lists the problems."
  }

  # The second part holds when the checks have stopped.
  conditions {
    display_name = "A check has failed in the last hour, or none has passed"
    condition_prometheus_query_language {
      query = join(" or ", [
        format(local.health_checks, "failed", 3600),
        "absent(${format(local.health_checks, "succeeded", var.max_health_delay_seconds)})",
      ])
      evaluation_interval = "60s"
    }
  }
}
