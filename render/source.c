#include "render/source.h"

#include "fileserver/client.h"

const char *source_saltenv(const struct render_source *source)
{
    return source->saltenv ? source->saltenv : "base";
}

bool source_load(const struct render_source *source, struct arena *arena, const char *name,
                 struct bytes *text, struct error *err)
{
    const char *saltenv = source_saltenv(source);

    if (source->loader)
        return source->loader->load(source->loader->argument, arena, saltenv, name, text, err);
    return fileclient_read(source->host, arena, (struct salt_url){.name = name, .saltenv = saltenv}, text,
                           err);
}

struct bytes source_without_bom(struct bytes text)
{
    const struct bytes bom = BYTES("\xef\xbb\xbf");

    return bytes_starts_with(text, bom) ? bytes_from(text, bom.len) : text;
}
