# A real REST server that publishes its own OpenAPI document.
conda vault vault=2.0.1
