#!/usr/bin/env bats
# A browser, and tools for documents and images.

load lib

BROWSE='echo "<meta charset=utf-8><body><script>document.write(\"é\" + 6 * 7)</script>" >page.html
	browse() { timeout 60 chromium --headless --disable-background-networking --host-resolver-rules="MAP * ~NOTFOUND" "$@" page.html; }'

@test "Chromium runs a script, prints and takes a screenshot" {
	same é42 <<SH
$BROWSE
browse --no-sandbox --print-to-pdf=page.pdf >&2
browse --no-sandbox --screenshot=page.png --window-size=320,200 >&2
file page.png
pdftotext page.pdf - | grep -x é42
SH
}

@test "Chromium cannot make its own sandbox, and names --no-sandbox" {
	names --no-sandbox <<<"$BROWSE; browse --dump-dom"
}

# The site is on the loopback of this file's network namespace, which has no way out.
@test "Chromium, which always sends ECH, loads an allowed host with the --allow-ech that the hint names" {
	cd "$TEST_DIR"
	echo '127.0.0.1 localhost site.test' >hosts
	mount --bind hosts /etc/hosts
	defer umount /etc/hosts
	echo served >page.txt
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=site.test \
		-keyout site.key -out site.pem 2>/dev/null
	background openssl s_server -quiet -WWW -accept 127.0.0.1:443 -key site.key -cert site.pem &>/dev/null
	wait_until curl -fsk -o /dev/null https://site.test/page.txt

	local reach=(--allow-host site.test --allow-address 127.0.0.1)
	local load='timeout 60 chromium --headless --no-sandbox --disable-background-networking \
		--ignore-certificate-errors --dump-dom https://site.test/page.txt | grep -o ">served$"'
	names --allow-ech "${reach[@]}" <<<"$load"
	run --separate-stderr confined "$load" "${reach[@]}" --allow-ech </dev/null
	assert_last '>served'
}

@test "ImageMagick draws text, and keeps the distribution's policy" {
	same 'JPEG 40x20' <<'SH'
convert -list policy
convert -size 80x40 -font DejaVu-Sans label:é text.png
convert text.png -resize 50% text.jpg
identify -format '%m %wx%h\n' text.jpg
SH
}

@test "Ghostscript and Poppler, with a CMap" {
	same Hello <<'SH'
echo '/UniJIS-UTF16-H /CMap findresource pop /Helvetica 20 selectfont 72 72 moveto (Hello) show showpage' >page.ps
ps2pdf page.ps
pdffonts page.pdf
pdftoppm -r 20 page.pdf | sha256sum
pdftotext page.pdf - | head -n 1
SH
}

@test "LaTeX" {
	same 'Hello' <<'SH'
printf '%s\n' '\documentclass{article}\begin{document}Hello\end{document}' >page.tex
pdflatex -interaction=nonstopmode page.tex >&2
pdftotext page.pdf - | head -n 1
SH
}

@test "pandoc and LibreOffice" {
	same 'Café' <<'SH'
echo '# Café' | pandoc -o café.docx
soffice --headless --convert-to pdf café.docx >&2
pdftotext café.pdf - | head -n 1
SH
}

@test "matplotlib and Graphviz draw the same pixels" {
	same '[0-9a-f]{64}  graph.png' <<'SH'
python3 -c 'import matplotlib.pyplot as p; p.plot([1, 3, 2]); p.title("é"); p.savefig("plot.png")'
echo 'digraph { é -> b }' | dot -Tpng -o graph.png
sha256sum plot.png graph.png
SH
}

@test "FFmpeg encodes a video" {
	same h264,10 <<'SH'
ffmpeg -v error -f lavfi -i testsrc=duration=1:rate=10 video.mp4
ffprobe -v error -show_entries stream=codec_name,nb_frames -of csv=p=0 video.mp4
SH
}

@test "man and groff" {
	same ' +page - a test' <<'SH'
man -w ls || :
printf '%s\n' '.TH PAGE 1' '.SH NAME' 'page \- a test' >page.1
man -l page.1 | grep 'a test'
SH
}

@test "xmllint finds a DTD in the catalog" {
	same valid <<'SH'
echo '<!DOCTYPE para PUBLIC "-//OASIS//DTD DocBook XML V4.5//EN" "missing.dtd"><para/>' >page.xml
xmllint --nonet --noout --valid page.xml && echo valid
SH
}
