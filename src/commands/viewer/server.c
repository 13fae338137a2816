#include "commands/viewer/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands/viewer/peer.h"
#include "common/base/error.h"
#include "read/formats/file_url.h"
#include "read/formats/json_document.h"
#include "read/formats/json_writer.h"
#include "read/formats/source_text.h"
#include "read/save/save.h"

#define TOKEN_BYTES 16
#define LARGEST_REQUEST 65536
#define IDLE_SECONDS 60

struct server {
    struct MHD_Daemon *daemon;
    uint16_t port;
    char prefix[1 + 2 * TOKEN_BYTES + 1]; /* "/TOKEN" */
    char launch_path[1 + 2 * TOKEN_BYTES + 1];
    bool has_launched;
    const char *viewer;
    const struct profile *profile;
    int content;
    GHashTable *sources; /* each file that the profile names, to its embedded text or NULL */
};

static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned status,
                                     const char *type, struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    const char *const headers[][2] = {
        {"Content-Type", type},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"Access-Control-Allow-Origin", "*"},
        {"Access-Control-Allow-Methods", "GET, POST, OPTIONS"},
        {"Access-Control-Allow-Headers", "*"},
        {"Access-Control-Allow-Private-Network", "true"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

/* An object of one member. The viewer shows an "error" to the user. */
static enum MHD_Result send_json(struct MHD_Connection *connection, unsigned status,
                                 const char *key, const char *text)
{
    g_auto(yajl_gen) json = yajl_gen_alloc(NULL);
    json_begin_object(json, NULL);
    json_put_string(json, key, text);
    json_end_object(json);
    const unsigned char *bytes;
    size_t size;
    yajl_gen_get_buf(json, &bytes, &size);
    return send_response(
        connection, status, "application/json",
        MHD_create_response_from_buffer(size, (void *)bytes, MHD_RESPMEM_MUST_COPY));
}

static enum MHD_Result send_profile(const struct server *server, struct MHD_Connection *connection)
{
    struct stat status;
    int descriptor =
        fstat(server->content, &status) < 0 ? -1 : fcntl(server->content, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        return send_json(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, "error", g_strerror(errno));
    /* The viewer knows gzip by its first bytes. */
    return send_response(connection, MHD_HTTP_OK, "application/octet-stream",
                         MHD_create_response_from_fd64(status.st_size, descriptor));
}

static enum MHD_Result send_page(const struct server *server, struct MHD_Connection *connection)
{
    int page = memfd_create(PAGE_NAME, MFD_CLOEXEC);
    int code = page < 0 ? errno
                        : profile_save_to_descriptor(server->profile, page,
                                                     &(struct save_options){FORMAT_HTML});
    if (code) {
        close(page);
        return send_json(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, "error", g_strerror(code));
    }
    struct MHD_Response *response = MHD_create_response_from_fd64(lseek(page, 0, SEEK_END), page);
    if (response)
        MHD_add_response_header(response, "Content-Encoding", "gzip");
    return send_response(connection, MHD_HTTP_OK, "text/html; charset=utf-8", response);
}

static enum MHD_Result send_source(const struct server *server, struct MHD_Connection *connection,
                                   const GString *request)
{
    g_autoptr(JsonDocument) document = json_document_create();
    bool is_json = json_document_feed(document, request->str, request->len, NULL) &&
                   json_document_finish(document, NULL);
    const char *file = is_json ? json_string(json_get(json_root(document), "file")) : NULL;
    if (!file)
        return send_json(connection, MHD_HTTP_BAD_REQUEST, "error", "The request names no file.");
    g_autofree char *path = file_url_to_path(file);
    if (path && !g_hash_table_contains(server->sources, file))
        file = path;
    void *embedded;
    if (!g_hash_table_lookup_extended(server->sources, file, NULL, &embedded))
        return send_json(connection, MHD_HTTP_OK, "error", "The profile does not name this file.");
    g_autofree char *text = embedded ? g_strdup(embedded) : source_text_read(file);
    if (!text)
        return send_json(connection, MHD_HTTP_OK, "error",
                         "This file cannot be read on the machine that runs 'setae view'.");
    return send_json(connection, MHD_HTTP_OK, "source", text);
}

/* What follows the token, or NULL. The time that it takes says nothing about the token. */
static const char *path_under_token(const struct server *server, const char *url)
{
    size_t length = strlen(server->prefix);
    if (strlen(url) < length)
        return NULL;
    unsigned difference = 0;
    for (size_t i = 0; i < length; i++)
        difference |= url[i] ^ server->prefix[i];
    return difference ? NULL : url + length;
}

static enum MHD_Result respond(const struct server *server, struct MHD_Connection *connection,
                               const char *method, const char *path, const GString *body)
{
    bool is_get = g_str_equal(method, "GET") || g_str_equal(method, "HEAD");
    bool is_post = g_str_equal(method, "POST");
    if (g_str_equal(method, "OPTIONS"))
        return send_response(connection, MHD_HTTP_NO_CONTENT, "text/plain",
                             MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT));
    if (is_get && g_str_equal(path, "/" SERVED_NAME))
        return send_profile(server, connection);
    if (is_get && server->profile && g_str_equal(path, "/" PAGE_NAME))
        return send_page(server, connection);
    if (is_post && g_str_equal(path, "/source/v1"))
        return send_source(server, connection, body);
    if (is_post && g_str_equal(path, "/asm/v1"))
        return send_json(connection, MHD_HTTP_OK, "error", "Setae does not disassemble code.");
    return send_json(connection, MHD_HTTP_NOT_FOUND, "error", "Not found.");
}

static enum MHD_Result send_to_viewer(struct server *server, struct MHD_Connection *connection)
{
    g_autofree char *url = server_viewer_url(server);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT);
    MHD_add_response_header(response, "Location", url);
    enum MHD_Result result = MHD_queue_response(connection, MHD_HTTP_SEE_OTHER, response);
    MHD_destroy_response(response);
    server->has_launched = true;
    return result;
}

static enum peer peer_of(const struct server *server, struct MHD_Connection *connection)
{
    const struct sockaddr_in *address =
        (void *)MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
            ->client_addr;
    return peer_on_port(ntohs(address->sin_port), server->port);
}

/* Called once for the headers, once for each piece of the body, and once more at its end. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
                                  const char *method, G_GNUC_UNUSED const char *version,
                                  const char *piece, size_t *piece_size, void **body)
{
    struct server *server = context;
    const char *path = path_under_token(server, url);
    if (!server->has_launched && g_str_equal(url, server->launch_path) &&
        peer_of(server, connection) == PEER_OWNER)
        return send_to_viewer(server, connection);
    if (!path || (!*body && peer_of(server, connection) == PEER_STRANGER))
        return send_json(connection, MHD_HTTP_NOT_FOUND, "error", "Not found.");
    if (!*body) {
        *body = g_string_new(NULL);
        return MHD_YES;
    }
    if (!*piece_size)
        return respond(server, connection, method, path, *body);
    if (((GString *)*body)->len + *piece_size > LARGEST_REQUEST)
        return MHD_NO;
    g_string_append_len(*body, piece, *piece_size);
    *piece_size = 0;
    return MHD_YES;
}

static void on_request_end(G_GNUC_UNUSED void *context,
                           G_GNUC_UNUSED struct MHD_Connection *connection, void **body,
                           G_GNUC_UNUSED enum MHD_RequestTerminationCode reason)
{
    if (*body)
        g_string_free(g_steal_pointer(body), true);
}

static bool make_token(char *path, GError **error)
{
    uint8_t random[TOKEN_BYTES];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return fail_errno(error, errno, "cannot make a random token");
    path[0] = '/';
    for (size_t i = 0; i < TOKEN_BYTES; i++)
        g_snprintf(path + 1 + 2 * i, 3, "%02x", random[i]);
    return true;
}

static bool listen_on_loopback(struct server *server, uint16_t port, GError **error)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    server->daemon = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD, port, NULL, NULL, on_request, server, MHD_OPTION_SOCK_ADDR,
        &address, MHD_OPTION_NOTIFY_COMPLETED, on_request_end, NULL, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (!server->daemon)
        return fail_errno(error, errno, "cannot listen on 127.0.0.1:%u", port);
    server->port = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
    return true;
}

struct server *server_start(const struct profile *profile, int content, uint16_t port,
                            const char *viewer, GError **error)
{
    struct server *server = g_new0(struct server, 1);
    server->profile = profile;
    server->content = content;
    server->viewer = viewer;
    server->sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (uint32_t i = 0; profile && i < profile->functions->len; i++) {
        const struct profile_function *function = profile_function_at(profile, i);
        if (function->file && !g_hash_table_contains(server->sources, function->file))
            g_hash_table_insert(server->sources, g_strdup(function->file),
                                g_strdup(profile_source(profile, function->file)));
    }
    if (make_token(server->prefix, error) && make_token(server->launch_path, error) &&
        listen_on_loopback(server, port, error))
        return server;
    server_stop(server);
    return NULL;
}

void server_stop(struct server *server)
{
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    g_hash_table_unref(server->sources);
    g_free(server);
}

uint16_t server_port(const struct server *server)
{
    return server->port;
}

char *server_base_url(const struct server *server)
{
    return g_strdup_printf("http://127.0.0.1:%u%s", server->port, server->prefix);
}

char *server_viewer_url(const struct server *server)
{
    const char *viewer = server->viewer;
    g_autofree char *base = server_base_url(server);
    g_autofree char *file = g_strconcat(base, "/" SERVED_NAME, NULL);
    g_autofree char *escaped_file = g_uri_escape_string(file, NULL, false);
    g_autofree char *escaped_base = g_uri_escape_string(base, NULL, false);
    return g_strdup_printf("%s%sfrom-url/%s/?symbolServer=%s", viewer,
                           g_str_has_suffix(viewer, "/") ? "" : "/", escaped_file, escaped_base);
}

char *server_launch_url(const struct server *server)
{
    return g_strdup_printf("http://127.0.0.1:%u%s", server->port, server->launch_path);
}
