<clickhouse>
  <profiles>
    <default/>
    <!-- The engine's own session takes the only one, so nobody else can log in as default. -->
    <engine>
      <max_sessions_for_user>1</max_sessions_for_user>
    </engine>
    <writer>
      <max_threads>2</max_threads>
      <max_memory_usage>2147483648</max_memory_usage>
    </writer>
    <analyst>
      <readonly>1</readonly>
      <max_threads>2</max_threads>
      <max_concurrent_queries_for_user>16</max_concurrent_queries_for_user>
      <max_execution_time>300</max_execution_time>
      <max_memory_usage>2147483648</max_memory_usage>
      <max_memory_usage_for_user>2147483648</max_memory_usage_for_user>
      <max_bytes_before_external_group_by>536870912</max_bytes_before_external_group_by>
      <max_bytes_before_external_sort>536870912</max_bytes_before_external_sort>
      <cancel_http_readonly_queries_on_client_close>1</cancel_http_readonly_queries_on_client_close>
      <!-- What drivers and BI tools set, none of which lifts a limit on memory or access. -->
      <constraints>
{{- range .AnalystSettings}}
        <{{.}}><changeable_in_readonly/></{{.}}>
{{- end}}
      </constraints>
    </analyst>
  </profiles>
  <users>
{{- if not .Embedded}}
    <default remove="remove"/>
{{- else}}
    <!-- The engine itself logs in as default, and cannot give a password. -->
    <default>
      <password/>
      <profile>engine</profile>
      <grants>
        <query>GRANT SYSTEM LISTEN ON *.*</query>
        <query>GRANT SELECT ON system.numbers</query>
      </grants>
    </default>
{{- end}}
    <writer>
      <password_sha256_hex>{{.WriterHash}}</password_sha256_hex>
      <networks><ip>::/0</ip></networks>
      <profile>writer</profile>
      <grants>
        <query>GRANT SHOW, SELECT, INSERT, ALTER, CREATE DATABASE, CREATE TABLE, CREATE VIEW, DROP, TRUNCATE, OPTIMIZE, SYSTEM MERGES ON {{.Database}}*.*</query>
        <query>GRANT TABLE ENGINE ON MergeTree, TABLE ENGINE ON ReplacingMergeTree</query>
        <query>GRANT SELECT ON system.*</query>
      </grants>
    </writer>
    <analyst>
      <password_sha256_hex>{{.AnalystHash}}</password_sha256_hex>
      <networks><ip>::/0</ip></networks>
      <profile>analyst</profile>
      <default_database>{{.Database}}</default_database>
      <grants>
        <query>GRANT SHOW, SELECT ON {{.Database}}*.*</query>
        <query>GRANT SELECT ON system.numbers</query>
      </grants>
    </analyst>
  </users>
</clickhouse>
