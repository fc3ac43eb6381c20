# `eventgate health`, wherever `settle` runs: on a store that is never settled, each check would read all history.
resource "google_cloud_run_v2_job" "health" {
  count               = local.settles
  name                = "${var.name}-health"
  location            = var.region
  deletion_protection = false

  template {
    template {
      service_account = google_service_account.worker.email
      encryption_key  = local.kms_key
      timeout         = "600s"
      max_retries     = 0

      containers {
        image   = var.image
        command = ["eventgate"]
        args    = ["health", "--store", "bq://${var.project}.${local.dataset}"]

        resources {
          limits = { cpu = "1", memory = "1Gi" }
        }
      }
    }
  }
}

resource "google_cloud_run_v2_job_iam_member" "health" {
  count    = local.settles
  name     = google_cloud_run_v2_job.health[0].name
  location = var.region
  role     = "roles/run.invoker"
  member   = google_service_account.schedule[0].member
}

resource "google_cloud_scheduler_job" "health" {
  count    = local.settles
  name     = "${var.name}-health"
  schedule = var.health_schedule

  http_target {
    http_method = "POST"
    uri         = "https://run.googleapis.com/v2/${google_cloud_run_v2_job.health[0].id}:run"

    oauth_token {
      service_account_email = google_service_account.schedule[0].email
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
    content = "The log of the Cloud Run job ${google_cloud_run_v2_job.health[0].name} lists the problems."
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
