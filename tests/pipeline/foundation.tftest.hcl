mock_provider "google" {
  mock_resource "google_service_account" {
    defaults = { member = "serviceAccount:gate@p.iam.gserviceaccount.com" }
  }
  mock_data "google_storage_project_service_account" {
    defaults = { member = "serviceAccount:storage@p.iam.gserviceaccount.com" }
  }
  mock_data "google_bigquery_default_service_account" {
    defaults = { member = "serviceAccount:bigquery@p.iam.gserviceaccount.com" }
  }
  mock_data "google_project" {
    defaults = { number = "1" }
  }
}

variables {
  project          = "my-project"
  region           = "europe-west1"
  consumers        = ["group:analysts@example.com"]
  run_team         = ["group:run@example.com"]
  evidence_readers = ["group:readers@example.com"]
  resolvers        = ["group:resolvers@example.com"]
}

run "an_empty_project" {
  assert {
    condition     = length(google_pubsub_topic.events) == 1 && length(google_kms_crypto_key_iam_member.agents) == 0
    error_message = "A topic is made, and no key is used."
  }
  assert {
    condition     = length(google_cloud_scheduler_job.scheduled) == 0
    error_message = "Nothing is scheduled unless that is asked for."
  }
  assert {
    condition     = keys(google_bigquery_dataset_access.writers) == ["group:resolvers@example.com", "worker"]
    error_message = "Only the job and resolvers may write."
  }
  assert {
    condition     = contains(keys(google_storage_bucket_iam_member.work_readers), "group:resolvers@example.com")
    error_message = "Resolvers read contracts in the work bucket."
  }
  assert {
    condition = sum([
      for grant in google_project_iam_member.readers : length(split("||", grant.condition[0].expression))
    ]) == length(flatten(values(local.readable)))
    error_message = "All that readable.json names is granted."
  }
}

run "a_contract_with_views_of_its_own" {
  variables {
    contract_views = ["latest", "events_order_paid"]
  }
  assert {
    condition = toset([
      for grant in google_project_iam_member.readers : grant.member
      if strcontains(grant.condition[0].expression, "/tables/events_order_paid\"")
    ]) == setunion(var.consumers, var.run_team)
    error_message = "Consumers and the RUN team read them."
  }
}

run "a_contract_with_a_secret" {
  variables {
    secret = "projects/keys/secrets/gate"
  }
  assert {
    condition = keys(google_secret_manager_secret_iam_member.readers) == [
      "group:readers@example.com", "group:resolvers@example.com", "worker",
    ]
    error_message = "The job and the evidence roles read the secret, and nobody else."
  }
}

run "a_company" {
  variables {
    existing_topic  = "projects/shop/topics/payments"
    subnetwork      = "https://www.googleapis.com/compute/v1/projects/host/regions/europe-west1/subnetworks/data"
    private_ips     = true
    settle_schedule = "5 * * * *"
    image           = "images/eventgate:1"
    kms_key         = "projects/keys/locations/europe-west1/keyRings/r/cryptoKeys/k"
  }
  assert {
    condition     = length(google_pubsub_topic.events) == 0 && google_pubsub_subscription.gate.topic == var.existing_topic
    error_message = "The company's topic is used."
  }
  assert {
    condition = distinct([
      google_bigquery_dataset.store.default_encryption_configuration[0].kms_key_name,
      google_storage_bucket.work.encryption[0].default_kms_key_name,
      google_storage_bucket.evidence.encryption[0].default_kms_key_name,
      google_artifact_registry_repository.images.kms_key_name,
      output.job.kms_key,
    ]) == tolist([var.kms_key])
    error_message = "Everything is under the company's key."
  }
  assert {
    condition     = join(" ", google_cloud_run_v2_job.scheduled["settle"].template[0].template[0].containers[0].args) == "settle --json --store ${output.job.store}"
    error_message = "The job's store is settled."
  }
  assert {
    condition     = join(" ", google_cloud_run_v2_job.scheduled["health"].template[0].template[0].containers[0].args) == "health --store ${output.job.store}"
    error_message = "Its health is checked."
  }
  assert {
    condition = strcontains(
      google_monitoring_alert_policy.health[0].conditions[0].condition_prometheus_query_language[0].query,
      "job_name=\"${google_cloud_run_v2_job.scheduled["health"].name}\",result=\"failed\"}[3600s])) > 0 or absent(sum("
    )
    error_message = "A check that fails raises an alert."
  }
  assert {
    condition     = google_compute_subnetwork_iam_member.job["worker"].project == "host" && output.job.private_ips
    error_message = "The job may use the shared subnetwork."
  }
}
